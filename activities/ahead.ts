// Prepares a plan's simple steps in batches, before their turn, which saves an activity for each.
import type { ToolSettings } from '../contract/ledger/ledger.js';
import type { Ahead, CheckedPlan, Work } from '../contract/protocol/messages.js';
import { createLedger, workAhead } from '../workflows/machine/index.js';
import type { Host } from './host.js';
import { performWork } from './perform.js';
import type { Task } from './ports.js';
import { withTimeout } from './timers.js';

const MAX_STEP_BYTES = 4000;
/** The first step of a batch waits for the rest, but no longer than this. */
const MAX_BATCH_TIME = 1000;

/** A step that fails here, or needs approval, is prepared again in its turn. */
export async function prepareAhead(batch: Work[], host: Host, task: Task): Promise<Ahead> {
  const { catalog, clock } = host;
  const steps: Ahead['steps'] = [];
  const termsOf = new Map<string, ToolSettings>();
  const deadline = clock.monotonic() + MAX_BATCH_TIME;
  for (const work of batch) {
    if (!catalog.tools.get(work.tool)?.terms.plain) continue;
    const left = deadline - clock.monotonic();
    const outcome = left > 0 && (await withTimeout(clock, performWork(work, host, task), left, () => undefined));
    if (!outcome) break;
    if (outcome.kind !== 'prepared' || outcome.call.needs || outcome.bytes > MAX_STEP_BYTES) continue;
    const { terms, ...prepared } = outcome;
    steps.push([work.step, prepared]);
    termsOf.set(work.tool, terms);
  }
  return { tried: batch.map(({ step }) => step), steps, terms: [...termsOf] };
}

export async function withFirstBatch(id: string, checked: CheckedPlan, host: Host, task: Task): Promise<CheckedPlan> {
  const now = host.clock.now();
  const batch = workAhead(createLedger(id, checked, now), 0, now);
  return batch.length > 0 ? { ...checked, ahead: await prepareAhead(batch, host, task) } : checked;
}
