// Shows an operator what a stuck step's undo would overwrite.
import { isStored } from '../../contract/blobs.js';
import type { Json } from '../../contract/common/json.js';
import { excerpt } from '../../contract/common/text.js';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { type Comparison, jsonPart } from '../../contract/ledger/comparison.js';
import type { Ledger, Step, Stuck } from '../../contract/ledger/ledger.js';
import type { CompareAnswer } from '../../contract/protocol/compare.js';
import { redactValue, scrubberOf } from '../../contract/secrets/redact.js';
import { readableState } from '../../contract/wording/states.js';
import { withWhole } from '../blobs.js';
import { hasWorker } from '../health.js';
import type { Link } from '../link.js';
import { resolveId } from '../branches.js';
import { ledgerAt, partOf } from '../read.js';
import { allStuck } from '../saga-state.js';

export interface Comparisons {
  /**
   * A stuck step's state before the call, as the call left it, and now, as diffs with secrets masked. A worker reads
   * the state, and changes nothing. If none answers, `notRead` says so. `step` is needed only if several are stuck.
   */
  compare(id: string, which?: { step?: string }): Promise<Comparison>;
}

function pickStuck(ledger: Ledger, wanted: string | undefined): { stuck: Stuck; step: Step } {
  const all = allStuck(ledger).filter(({ step }) => step !== undefined && step === (wanted ?? step));
  const [stuck, step] = [all[0], ledger.steps.find(({ id }) => id === all[0]?.step)];
  if (all.length > 1) {
    const names = all.map((each) => each.step).join(', ');
    throw new TakebackError('usage', `Saga ${ledger.id} is stuck on several steps. Give one as \`step\`: ${names}.`);
  }
  if (stuck && step) return { stuck, step };
  const what = wanted === undefined ? 'any step' : `step ${excerpt(wanted)}`;
  throw new TakebackError('refused', `Saga ${ledger.id} is not stuck on ${what}, so there is nothing to compare.`);
}

/** The state as the saga last found it, if the ledger has all of it. */
async function lastFound(link: Link, ledger: Ledger, stuck: Stuck, step: Step): Promise<Partial<Comparison>> {
  const { before, after } = await withWhole(link, step, ['before', 'after']);
  const states = [before, after, stuck.found];
  const isWhole = (state: Json | undefined): boolean =>
    state === undefined || (!isStored(state) && readableState(state) === state);
  if (stuck.found === undefined || !states.every(isWhole)) return {};
  // Loaded on first use: most clients compare nothing.
  const { compareParts } = await import('../../platform/compare/index.js');
  const scrubber = scrubberOf(ledger);
  const maskState = (state: Json): Json => redactValue(ledger, step.id, 'snapshot', state);
  // What was found is stored masked, so the other two are masked first. A secret would otherwise look changed.
  const masked = states.map((state) => state && maskState(state));
  const compared = await compareParts(
    { parts: [jsonPart('The state', masked)] },
    { maskState, maskText: (text) => scrubber.text(text), readBlob: () => Promise.reject(new Error('not read')) },
  );
  return { readAt: stuck.since, ...compared };
}

export function comparisons(link: Link): Comparisons {
  return {
    async compare(id, which = {}) {
      const { root, branch } = await resolveId(link, id);
      const { workflowId, runId, taskQueue } = await link.backend.locate(root);
      const ledger = await partOf(link, await ledgerAt(link, { workflowId, runId }), branch);
      const { stuck, step } = pickStuck(ledger, which.step);
      const queue = step.terms.queue ?? step.live?.actor?.queue ?? taskQueue;
      let [silent, answer]: [string | undefined, CompareAnswer] = [undefined, {}];
      await link.wakeWorker?.();
      for (const each of new Set([queue, taskQueue])) if (!(await hasWorker(link, each))) silent ??= each;
      if (silent === undefined) {
        answer = await link.backend
          .compare({ run: { workflowId, runId }, step: step.id, queue }, taskQueue)
          .catch((error: unknown) => ({ problem: messageOf(error).replace(/\.$/, '') }));
      }
      if (answer.comparison) return answer.comparison;
      const problem = answer.problem ?? answer.declined;
      const notRead = problem
        ? `What is there now could not be read: ${problem}.`
        : `No worker answered on task queue "${silent ?? queue}", so what is there now is not known. Start one with \`takeback worker\` or \`takeback dev\`.`;
      return { step: step.id, notRead, parts: [], more: 0, notes: [], ...(await lastFound(link, ledger, stuck, step)) };
    },
  };
}
