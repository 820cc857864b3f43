// The model's tool `run_plan`.
import { type ErrorCode, messageOf } from '../../contract/errors.js';
import { isObject, type Json } from '../../contract/common/json.js';
import { oneLine } from '../../contract/common/text.js';
import { type Findings, parseIfJsonText } from '../../contract/plan/steps.js';
import { hasCode } from '../link.js';
import { type LiveSaga, originOf } from '../live.js';
import { badArguments, parseOwn } from './arguments.js';
import { notRunAgain, type SendIds } from './call-ids.js';
import { type Confirm, confirmPlan } from './confirm.js';
import { type AgentTool, PLAN_OUTLINE } from './definitions.js';
import { withConfigNames } from './names.js';
import type { Plans } from './plans.js';
import { type AgentResult, isWaiting, planResult, resultOf } from './results.js';
import { planId, startPlan } from './run-plan.js';

/** The codes of errors that mean that nothing was run, and that the model can do something about. */
export const MODEL_ERRORS: ErrorCode[] = ['usage', 'invalid-plan', 'not-found', 'no-store'];

interface ModelPlan {
  goal?: string | null;
  steps: unknown[];
}

export async function readPlan(args: unknown, tools: AgentTool[]): Promise<ModelPlan> {
  const findings: Findings = { faults: [], warnings: [] };
  if (isObject(args)) parseIfJsonText(args.steps as Json, ['args', 'steps'], findings);
  if (findings.faults.length > 0) throw badArguments(findings.faults);
  const plan = await parseOwn(PLAN_OUTLINE, args);
  return { ...plan, steps: withConfigNames(plan.steps, tools) };
}

export async function runPlan(
  live: LiveSaga,
  separate: Plans,
  given: ModelPlan,
  ids: SendIds,
  confirm?: Confirm,
): Promise<AgentResult> {
  const { link } = originOf(live);
  const plan = { ...(given.goal && { goal: given.goal }), steps: given.steps };
  const own = planId(live, plan, ids.callId);
  // A call that is sent again after an upgrade must not run its plan a second time.
  let started = await separate.startedBy(await live.ledger(), ids.callId, given);
  try {
    started ??= await startPlan(live, plan, ids);
    const earlier = ids.mayBeOtherCall(started.first) && planResult(started.ledger);
    if (earlier && !isWaiting(earlier)) return notRunAgain(earlier);
    return planResult(await confirmPlan(link, started.ledger, confirm));
  } catch (error) {
    // Its steps may have run by now, whatever the error's code. The last two can also come from reading its ledger.
    if (!hasCode(error, ...(started ? MODEL_ERRORS : (['not-found', 'no-store'] as const))) || link.closed.aborted)
      throw error;
    const message = `The plan ${started ? 'has' : 'may have'} started, and it is not known how far it got: ${oneLine(messageOf(error))}`;
    return resultOf('unknown', message, { action: started?.ledger.id ?? own });
  }
}
