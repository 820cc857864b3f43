// The activities: the only code that calls a tool. They reach Temporal and time only through their ports.
import { checkResult } from '../contract/check-result.js';
import type { CompareRequest } from '../contract/protocol/compare.js';
import type { Page } from '../contract/protocol/journal.js';
import { isObject } from '../contract/common/json.js';
import type {
  BranchCheckRequest,
  CheckedPlan,
  CheckRequest,
  LoadRequest,
  Outcome,
  VerifyRequest,
  Work,
} from '../contract/protocol/messages.js';
import { ACTIVITIES } from '../contract/protocol/names.js';
import type { RelayRequest } from '../contract/protocol/open-activity.js';
import { ACTIVITY_WORKFLOW_ID, ENDED_ACTIVITY } from '../contract/protocol/other-workers.js';
import { prepareAhead, withFirstBatch } from './ahead.js';
import { authoriseDecision } from './authorisation/signatures.js';
import { checkLiveOptions, checkRequest, declineCheck, refuseIfDisabled } from './check.js';
import { checkBranch } from './check-branch.js';
import { compareStep } from './compare.js';
import { refuseResult } from './given-result.js';
import { cannotPerform } from './hooks/failure.js';
import { createHost } from './host.js';
import { LateAnswers } from './late-answers.js';
import { relay, unlessLeftOpen } from './later/open-activity.js';
import { loadPage } from './load.js';
import { performWork } from './perform.js';
import type { Activities, Ports, Task } from './ports.js';
import { sendElsewhere } from './routing.js';

export type { Activities, Clock, Ports, RunInfo, Task, Workflows } from './ports.js';

/** The activities of one worker process. */
export function createActivities(ports: Ports): Activities {
  const lateAnswers = new LateAnswers(ports);
  const host = createHost(ports, (work, outcome) => lateAnswers.report(work, outcome));
  async function checkAndPrepare(request: CheckRequest, task: Task): Promise<CheckedPlan> {
    const checked = await refuseIfDisabled(await checkRequest(request, host), host.switches);
    return withFirstBatch(request.workflowId, checked, host, task);
  }
  return {
    [ACTIVITIES.check]: async (request: CheckRequest, task) => {
      const declined = !request.limits && declineCheck(request, host);
      if (declined) return declined;
      const checked = request.limits ? checkLiveOptions(request, host) : await checkAndPrepare(request, task);
      return checkResult(checked, request.format);
    },
    [ACTIVITIES.checkBranch]: async (request: BranchCheckRequest) =>
      declineCheck(request, host) ?? checkBranch(request, host),
    [ACTIVITIES.ahead]: (batch: Work[], task) => prepareAhead(batch, host, task),
    [ACTIVITIES.verify]: async (request: VerifyRequest) => {
      const verdict = authoriseDecision(request, host.catalog, host.clock.now());
      return 'refusal' in verdict ? verdict : ((await refuseResult(request, host)) ?? verdict);
    },
    // Its result is how a page of the journal gets into history.
    [ACTIVITIES.record]: (page: Page) => Promise.resolve(page),
    [ACTIVITIES.load]: (request: LoadRequest, task) => loadPage(request, host, task),
    [ACTIVITIES.compare]: (request: CompareRequest, task) => compareStep(request, host, task),
    [ACTIVITIES.relay]: (request: RelayRequest, task) => relay(request, host, task),
    [ENDED_ACTIVITY]: ({ saga, step }: { saga: string; step: string }) => ports.workflows.signalLateAnswer(saga, step),
    // Every tool's activities end up here, under the tool's own name.
    default: async (work: Work, task) => {
      // On a user's own worker, so does any activity of theirs that is mistyped. An `activityTool` sends an agent's arguments.
      if (!isObject(work) || typeof work.notAfter !== 'string' || task.workflowId.startsWith(ACTIVITY_WORKFLOW_ID))
        throw new Error(`This worker has no activity ${task.activityType}.`);
      if (work.runId !== task.runId) return cannotPerform(work, 'the workflow was reset');
      const elsewhere = sendElsewhere(work, host.catalog, task.taskQueue);
      if (elsewhere) return elsewhere;
      const perform = (): Promise<Outcome> => performWork(work, host, task);
      if (task.isLocal) return perform();
      return unlessLeftOpen(await lateAnswers.around(work, task, perform), work, host, task);
    },
  };
}
