// The requests that are ticked, and the bar that answers them together.
import type { VNode } from 'preact';
import type { GateItem } from '../../views.js';
import { redrawPage } from '../api.js';
import { isTaken } from '../batch.js';
import { TidyButton } from '../parts/controls.js';
import { tabMemory } from '../tab-memory.js';
import type { Row } from '../use-stable-list.js';
import { answerOf, confirmGates, gateKey, type GateVerb, isClosed } from './inbox-decide.js';
import { isOpen } from './inbox-row.js';

/** By `gateKey`. A gate's code is never used again, so an old key selects nothing. */
const picked = tabMemory<string[]>('selected', []);

export const selection = (): Set<string> => new Set(picked.get());

function select(keys: Iterable<string>): void {
  picked.set([...keys]);
  redrawPage();
}

export function toggle(key: string): void {
  const next = selection();
  if (!next.delete(key)) next.add(key);
  select(next);
}

interface Props {
  /** The rows on screen. Only these can be answered. */
  rows: Row<GateItem>[];
  /** Every gate that waits, also those that a filter hides. */
  waiting: GateItem[];
  tidy: () => void;
}

export function SelectionBar({ rows, waiting, tidy }: Props): VNode {
  const keys = selection();
  const open = rows.filter(isOpen);
  const chosen = open.filter(({ key }) => keys.has(key)).map(({ item }) => item);
  const hidden = waiting.filter((gate) => keys.has(gateKey(gate))).length - chosen.length;
  // This stays true if others answer the selected gates, so that the "approve" key does not go to the open request.
  const selecting = rows.some(({ key }) => keys.has(key) && !isClosed(answerOf(key)));
  const all = chosen.length > 0 && chosen.length === open.length;

  async function decide(verb: GateVerb): Promise<void> {
    const before = new Map(chosen.map(gateKey).map((key) => [key, answerOf(key)?.result]));
    await confirmGates(verb, chosen);
    const answered = ([key, old]: [string, unknown]): boolean =>
      answerOf(key)?.result !== old && isTaken(answerOf(key)?.result);
    const taken = new Map([...before].filter(answered));
    if (taken.size === 0) return;
    select([...selection()].filter((key) => !taken.has(key)));
    tidy();
  }

  return (
    <div class="list-head">
      <label>
        <span class="pick">
          <input
            type="checkbox"
            aria-label="Select all"
            aria-keyshortcuts="Shift+X"
            checked={all}
            indeterminate={chosen.length > 0 && !all}
            onChange={() => select(all ? [] : open.map(({ key }) => key))}
          />
        </span>
        <span>
          {chosen.length > 0 ? `${chosen.length} selected` : `Select all ${open.length}`}
          {hidden > 0 && <small> ({hidden} hidden, left out)</small>}
        </span>
      </label>
      {chosen.length === 0 && <TidyButton count={rows.length - open.length} onClick={tidy} />}
      {selecting && (
        <>
          <button
            aria-label="Reject selected"
            aria-keyshortcuts="r"
            disabled={chosen.length === 0}
            onClick={() => void decide('reject')}
          >
            Reject <span class="long">selected</span>
          </button>
          <button
            class="primary"
            aria-label="Approve selected"
            aria-keyshortcuts="a"
            disabled={chosen.length === 0}
            onClick={() => void decide('approve')}
          >
            Approve <span class="long">selected</span>
          </button>
        </>
      )}
    </div>
  );
}
