// Notes the calls that leave a live saga's ledger between two runs, so that an `approval` rule still sees them.
import { groupBy } from '../contract/common/group-by.js';
import { PAST_CALLS } from '../contract/ledger/earlier.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import { blobsFor } from '../platform/blobs/content.js';
import { addPastCalls } from '../platform/blobs/earlier.js';
import { isPastNoted, recordOf } from '../workflows/machine/index.js';
import type { Ports } from './ports.js';

/** `next` is the ledger that was made from `last`. The same two always give the same result. */
export async function withPastCalls(
  { store, namespaceId }: Pick<Ports, 'store' | 'namespaceId'>,
  last: Ledger,
  next: Ledger,
): Promise<Ledger> {
  const { live, steps } = next;
  if (!live || (!live.past && live.calls === steps.length)) return next;
  // No ledger lacks a negative number of steps, so a gap in the record is never forgotten.
  if (!isPastNoted(last)) return { ...next, live: { ...live, past: { count: -1, tools: [] } } };

  const staying = new Set(steps.map(({ id }) => id));
  // Until a worker has answered for a call, its tool is only an agent's text, and it has done nothing.
  const leaving = last.steps.filter((step) => !staying.has(step.id) && (step.call ?? step.live?.scope));
  const blobs = blobsFor(store, { namespaceId, saga: next.id, step: PAST_CALLS });
  const tools = new Map(last.live?.past?.tools);
  for (const [tool, own] of groupBy(leaving, (step) => step.tool)) {
    const previous = tools.get(tool);
    const isKept = previous !== null && own.every(({ terms }) => terms.approval);
    const records = isKept ? own.map(recordOf(last)) : [];
    tools.set(tool, isKept ? await addPastCalls(blobs, records, previous) : null);
  }
  return { ...next, live: { ...live, past: { count: live.calls - steps.length, tools: [...tools] } } };
}
