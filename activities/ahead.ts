import type { Terms } from '../contract/ledger.js';
import type { Ahead, CheckedPlan, Work } from '../contract/messages.js';
import { begin, workAhead } from '../workflows/machine/index.js';
import { type Host, performWork } from './perform.js';

const MOST_BYTES = 4000;
/** The first step of a batch waits for the rest, but no longer than this. */
const MOST_TIME = 1000;

/** A step that meets any trouble, or a gate, is left to be prepared in its turn. */
export async function prepareAhead(batch: Work[], host: Host): Promise<Ahead> {
  const steps: Ahead['steps'] = [];
  const termsOf = new Map<string, Terms>();
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(resolve, MOST_TIME, undefined)));
  for (const work of batch) {
    if (!host.catalog.tools.get(work.tool)?.terms.plain) continue;
    const outcome = await Promise.race([performWork(work, host), late]);
    if (!outcome) break;
    if (outcome.kind !== 'prepared' || outcome.call.needs || outcome.bytes > MOST_BYTES) continue;
    const { terms, ...prepared } = outcome;
    steps.push([work.step, prepared]);
    termsOf.set(work.tool, terms);
  }
  clearTimeout(timer);
  return { tried: batch.map(({ step }) => step), steps, terms: [...termsOf] };
}

export async function withFirstBatch(id: string, checked: CheckedPlan, host: Host): Promise<CheckedPlan> {
  const batch = workAhead(begin(id, checked, Date.now()), 0, Date.now());
  return batch.length > 0 ? { ...checked, ahead: await prepareAhead(batch, host) } : checked;
}
