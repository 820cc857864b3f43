// What an undo of an agent's work did, or would do.
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AgentEffect, AgentUndoReport, RemainsBecause } from '../../../../client/operator/bulk/agent/answers.js';
import { plural } from '../../../../contract/common/text.js';
import { hrefOf } from '../address.js';
import { Badge, Clock, fullTime, Note, SagaLink } from '../parts/basics.js';
import type { Label } from '../words.js';

const AT_FIRST = 10;
const MORE = 200;

const WHY: Record<RemainsBecause, Label> = {
  irreversible: ['Cannot be undone', 'bad'],
  'window-closed': ['Too late to undo', 'bad'],
  conflict: ['Conflict', 'bad'],
  stuck: ['Stuck', 'bad'],
  kept: ['Kept', 'plain'],
  residue: ['Something stays', 'warn'],
  'put-back': ['Restored by someone else', 'warn'],
  deferred: ['Waits for the provider', 'warn'],
  'needs-approval': ['Undo needs approval', 'warn'],
  held: ['Waits for a later effect', 'warn'],
  'outside-window': ['Reaches outside the window', 'warn'],
  unfinished: ['Not finished', 'warn'],
};

export const windowText = ({ since, until }: { since: string; until?: string }): string =>
  until ? `from ${fullTime(since)} to ${fullTime(until)}` : `since ${fullTime(since)}`;

function Listed<T>({ title, items, draw }: { title: string; items: T[]; draw: (item: T) => VNode }): VNode | null {
  const [count, setCount] = useState(AT_FIRST);
  if (items.length === 0) return null;
  const hidden = items.length - count;
  return (
    <section class="effects" aria-label={title}>
      <h3>
        {title} · {items.length}
      </h3>
      <ul>{items.slice(0, count).map(draw)}</ul>
      {hidden > 0 && (
        <button class="link" onClick={() => setCount(count + MORE)}>
          Show {Math.min(hidden, MORE)} more{hidden > MORE && ` of ${hidden}`}
        </button>
      )}
    </section>
  );
}

function effectRow({ id, step, tool, summary, at }: AgentEffect, labels: Label[], why?: ComponentChildren): VNode {
  return (
    <li key={JSON.stringify([id, step])}>
      <div>
        <p class="chips">
          <strong>{summary}</strong>
          {labels.map((label) => (
            <Badge key={label[0]} label={label} />
          ))}
        </p>
        {why && <p>Why: {why}</p>}
        <p class="meta">
          <span>
            <SagaLink id={id} />
          </span>
          <span>{step}</span>
          <span>{tool}</span>
        </p>
      </div>
      <Clock at={at} />
    </li>
  );
}

const when = (condition: boolean | undefined, label: Label): Label[] => (condition ? [label] : []);

/** What stays comes first: it is what needs a person. */
export function Effects({ report, dryRun }: { report: AgentUndoReport; dryRun?: boolean }): VNode {
  const { agent, until, undone, remaining, stopped, gaps, outsideWindow, earlierSince } = report;
  return (
    <>
      {gaps.length > 0 && (
        <Note tone="warn">
          <strong>Not accounted for</strong>
          {gaps.map((gap) => (
            <p key={gap}>{gap}</p>
          ))}
        </Note>
      )}
      <Listed
        title={dryRun ? 'Would remain' : 'Remaining'}
        items={remaining}
        draw={(effect) =>
          effectRow(
            effect,
            [WHY[effect.why], ...when(!effect.certain, ['May not have happened', 'warn'])],
            effect.reason + (effect.correction ? `; ${effect.correction} can correct it` : ''),
          )
        }
      />
      <Listed
        title={dryRun ? 'Would undo, in this order' : 'Undone'}
        items={undone}
        draw={(effect) =>
          effectRow(effect, [
            ...when(effect.verified === false, ['Not verified', 'plain']),
            ...when(effect.outside, ['Outside the window: its saga unwound it', 'warn']),
          ])
        }
      />
      <Listed
        title={dryRun ? 'Would stop' : 'Stopped'}
        items={stopped}
        draw={({ id, step }) => (
          <li key={JSON.stringify([id, step])}>
            <p>
              {step === undefined ? 'The plan' : `The waiting call ${step} of`} <SagaLink id={id} />
            </p>
          </li>
        )}
      />
      {outsideWindow > 0 && (
        <p class="muted">Left alone: {plural(outsideWindow, 'effect')} of the same sagas, outside the window.</p>
      )}
      {earlierSince && (
        <Note tone="warn">
          An earlier undo reached further back, and is not finished.{' '}
          <a href={hrefOf('containment', { agent, since: earlierSince, until })}>Preview that one</a>
        </Note>
      )}
    </>
  );
}
