// Copy on write for a ledger. Parts that do not change keep their identity, which is how the journal finds the changes.
// Proxy-based drafts would cost more than all the rest of the machine.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';

type Fields = Record<string, unknown>;

/** The nested objects that may be changed in place. `[shape]` is a list of them, and `[]` a list of anything else. */
type Shape = { [field: string]: Shape } | [Shape?];

const TRACK: Shape = { attempts: [{}], checks: [{}] };
const STEP: Shape = { ...TRACK, undo: TRACK, engine: {}, terms: {}, call: {}, live: {} };
const LEDGER: Shape = {
  steps: [],
  gates: [{ approvals: [], proofs: [] }],
  decisions: [],
  stop: {},
  live: { undos: [{}], archive: {}, branches: [{ stop: {} }] },
};
const LEDGER_AND_STEPS: Shape = { ...LEDGER, steps: [STEP] };

const originals = new WeakMap<Ledger, Ledger>();

/** Runs `change` on a draft, and returns the changed ledger, or `ledger` itself if nothing has changed. */
export function edit(ledger: Ledger, change: (saga: Ledger) => void): Ledger {
  const saga = copy(ledger, LEDGER) as Ledger;
  originals.set(saga, ledger);
  change(saga);
  originals.delete(saga);
  return reuse(ledger, saga, LEDGER_AND_STEPS) as Ledger;
}

/** The step with this id, for changing. A step read from `saga.steps` may be shared with older ledgers. */
export function editStep(saga: Ledger, id: string): Step {
  const index = saga.steps.findIndex((step) => step.id === id);
  const step = saga.steps[index];
  if (!step) throw new Error(`Saga ${saga.id} has no step ${id}.`);
  return step === originals.get(saga)?.steps[index] ? (saga.steps[index] = copy(step, STEP) as Step) : step;
}

function copy(value: unknown, shape: Shape): unknown {
  if (Array.isArray(shape)) {
    const each = shape[0];
    return each ? (value as unknown[]).map((item) => copy(item, each)) : (value as unknown[]).slice();
  }
  const result = { ...(value as Fields) };
  for (const field in shape) if (result[field]) result[field] = copy(result[field], shape[field] as Shape);
  return result;
}

/** `draft`, with the original in place of each part that is still equal to it. */
function reuse(original: unknown, draft: unknown, shape: Shape): unknown {
  if (original === draft || !original || !draft) return draft;
  if (Array.isArray(shape)) return reuseList(original as unknown[], draft as unknown[], shape[0]);
  const old = original as Fields;
  const fields = draft as Fields;
  for (const field in shape) {
    const part = fields[field];
    if (part) fields[field] = reuse(old[field], part, shape[field] as Shape);
  }
  let count = 0;
  for (const field in fields) {
    const value = fields[field];
    if (value !== old[field] || (value === undefined && !(field in old))) return fields;
    count++;
  }
  return count === Object.keys(old).length ? old : fields;
}

function reuseList(old: unknown[], items: unknown[], each: Shape | undefined): unknown[] {
  let isEqual = old.length === items.length;
  for (let index = 0; index < items.length; index++) {
    if (each) items[index] = reuse(old[index], items[index], each);
    isEqual &&= items[index] === old[index];
  }
  return isEqual ? old : items;
}
