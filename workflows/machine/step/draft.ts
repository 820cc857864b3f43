// Copy on write for a ledger. Parts that do not change keep their identity, which is how the journal finds the changes.
// Proxy-based drafts would cost more than all the rest of the machine.
import type { Ledger, Step } from '../../../contract/ledger.js';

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
  live: { undos: [{}], archive: {} },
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
    const [each] = shape;
    return each ? (value as unknown[]).map((item) => copy(item, each)) : (value as unknown[]).slice();
  }
  const result = { ...(value as Fields) };
  for (const field in shape) if (result[field]) result[field] = copy(result[field], shape[field] as Shape);
  return result;
}

/** `draft`, with the original in place of each part that is still equal to it. */
function reuse(original: unknown, draft: unknown, shape: Shape): unknown {
  if (original === draft || !original || !draft) return draft;
  if (Array.isArray(shape)) {
    const [old, items, [each]] = [original as unknown[], draft as unknown[], shape];
    if (each) items.forEach((item, index) => (items[index] = reuse(old[index], item, each)));
    return old.length === items.length && items.every((item, index) => item === old[index]) ? old : items;
  }
  const [old, fields] = [original as Fields, draft as Fields];
  for (const field in shape) if (fields[field]) fields[field] = reuse(old[field], fields[field], shape[field] as Shape);
  const names = Object.keys(fields);
  const isEqual = names.every((name) => fields[name] === old[name] && name in old);
  return isEqual && names.length === Object.keys(old).length ? old : fields;
}
