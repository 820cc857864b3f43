// A stuck step's state before the call, as the call left it, and now.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { plural } from '../../../../contract/common/text.js';
import {
  type ComparedPart,
  type Comparison,
  lacksLeft,
  NO_OTHER_CHANGE,
} from '../../../../contract/ledger/comparison.js';
import type { Problem } from '../../views.js';
import { problemOf, read, withQuery } from '../api.js';
import { Clock, Note } from './basics.js';
import { Hunks } from './hunks.js';
import { Icon } from './icon.js';

export interface Reading {
  comparison?: Comparison;
  problem?: Problem;
  busy: boolean;
  again: () => void;
}

/** Someone who moves through a list with the keys asks no worker about the rows that they pass. */
const SETTLE = 200;

/** Reads once, and again only when asked, so that the text does not change while a person judges it. */
export function useComparison(id: string, step: string | undefined): Reading {
  const [round, setRound] = useState(0);
  const [answer, setAnswer] = useState<Pick<Reading, 'comparison' | 'problem'> & { round: number }>();
  useEffect(() => {
    if (step === undefined) return;
    let isWanted = true;
    async function ask(): Promise<void> {
      const got = await read(withQuery('compare', { id, step })).catch(problemOf);
      const parsed = typeof got === 'string' ? { comparison: JSON.parse(got) as Comparison } : { problem: got };
      if (isWanted) setAnswer({ round, ...parsed });
    }
    const timer = setTimeout(() => void ask(), SETTLE);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [id, step, round]);
  return { ...answer, busy: step !== undefined && answer?.round !== round, again: () => setRound(round + 1) };
}

const NAMES = { before: 'Before the call', left: 'The agent left', now: 'Now' };

interface Shown {
  part: ComparedPart;
  /** What the third version is called. */
  now: string;
  forcing: boolean;
  open: boolean;
}

function Part({ part, now, forcing, open }: Shown): VNode {
  const { name, versions, since, byAgent, undo } = part;
  const names = { ...NAMES, now };
  const isLeftKnown = !lacksLeft(part);
  const sinceTitle = forcing ? 'Their change, which the undo overwrites' : 'What has changed since the call';
  return (
    <details class="compared" open={open}>
      <summary>
        <strong>{name}</strong>
      </summary>
      <dl class="versions">
        {(['before', 'left', 'now'] as const).map((version) => (
          <div key={version}>
            <dt>{names[version]}</dt>
            <dd>{versions[version]}</dd>
          </div>
        ))}
      </dl>
      {isLeftKnown && <Hunks title={sinceTitle} diff={since} names={[names.left, now]} />}
      {forcing || !isLeftKnown ? (
        <Hunks title="What an undo would write" diff={undo} names={[now, names.before]} />
      ) : (
        <Hunks title="What the agent changed" diff={byAgent} names={[names.before, names.left]} />
      )}
    </details>
  );
}

const PARTS_OPEN = 3;

export function Compared({ reading, forcing = false }: { reading: Reading; forcing?: boolean }): VNode {
  const { comparison, problem, busy, again } = reading;
  const { readAt, notRead, parts = [], notes = [], more = 0 } = comparison ?? {};
  const isFresh = comparison !== undefined && notRead === undefined;
  return (
    <section class="section comparison" aria-label="Before, after and now" aria-busy={busy}>
      <header>
        <h3>Before, after and now</h3>
        <span class="muted" role="status">
          {busy && 'Asking a worker…'}
          {!busy && readAt && (
            <>
              {isFresh ? 'Read at' : 'Last found at'} <Clock at={readAt} />
            </>
          )}
        </span>
        <button type="button" class="link" disabled={busy} onClick={again}>
          <Icon name="retry" /> Read again
        </button>
      </header>
      {problem && <Note tone="bad">What is there now could not be read. {problem.message}</Note>}
      {notRead && <Note tone="warn">{notRead.replaceAll('`', '')}</Note>}
      {isFresh && parts.length + notes.length === 0 && (
        <Note tone="plain" icon="check">
          {NO_OTHER_CHANGE} If the change was reverted, retry.
        </Note>
      )}
      {notes.map((note, index) => (
        <Note key={index} tone="warn">
          {note}
        </Note>
      ))}
      {parts.map((part, index) => (
        <Part
          key={index}
          part={part}
          now={isFresh ? NAMES.now : 'Last found'}
          forcing={forcing}
          open={index < PARTS_OPEN}
        />
      ))}
      {more > 0 && <Note tone="warn">Not shown: {plural(more, 'more change')}.</Note>}
    </section>
  );
}
