// A live saga's calls, undos and checks. A client sends each as an Update; a parent workflow sends signals.
import { MAX_OPEN_UPDATES } from '../../../contract/limits.js';
import type { Page } from '../../../contract/protocol/journal.js';
import { isObject, jsonBytes } from '../../../contract/common/json.js';
import { answerWithContext } from '../../../contract/ledger/gate-context.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { LiveRequest } from '../../../contract/ledger/live.js';
import type { BranchCheckRequest, CheckedPlan } from '../../../contract/protocol/messages.js';
import type { Declinable } from '../../../contract/protocol/routing.js';
import { ACTIVITIES, RUN_CLOSING } from '../../../contract/protocol/names.js';
import { advance, answerTo, checkReply, hasRequest, acceptRequest, scratchLedger } from '../core.js';
import { HEARTBEAT_TIMEOUT } from './activity.js';
import { refused } from './commands.js';
import { carry } from './journal.js';
import { addTask, type DryRun, ledgerOf, type Task, type Turn, setLedger } from './state.js';
import type { Refusal } from './types.js';
import { type Ended, startActivity } from './work.js';
import { answerWorkflows } from './workflow-requests.js';

/** A larger answer is read from history. `MAX_OPEN_UPDATES` of these can leave in one message, which Temporal limits to 4 MiB. */
const ANSWER_BYTES = 128 * 1024;

const FIND_WORKER = 10_000;

type PlanRequest = LiveRequest & { ask: 'plan' };

export const CLOSING: Refusal = { type: RUN_CLOSING, message: 'The run is closing.' };

export function onRequest(turn: Turn, update: string, request: LiveRequest, checked?: CheckedPlan): void {
  const { state, env, actions } = turn;
  if (state.closing) return void actions.push({ type: 'refuse', update, refusal: CLOSING });
  const ledger = ledgerOf(state);
  const taken = acceptRequest(ledger, request, env.now, checked);
  if ('refusal' in taken) return void actions.push({ type: 'refuse', update, refusal: refused(taken.refusal) });
  if (request.ask === 'check') return continueDryRun(turn, { update, ledger: scratchLedger(ledger, request, env.now) });
  if (request.ask === 'plan' && !checked && !hasRequest(ledger, request.digest))
    return checkPlan(turn, update, request);
  if (taken.ledger !== ledger) setLedger(state, taken.ledger);
  const keptOpen = state.requests.filter((open) => open.keptOpen).length < MAX_OPEN_UPDATES;
  state.requests = [...state.requests, { update, request, keptOpen }];
}

/** A plan is checked whole before the ledger has any of it. `declined` is the answer of a worker that lacks its tools. */
function checkPlan({ state, env, actions }: Turn, update: string, request: PlanRequest, declined?: CheckedPlan): void {
  const { agent, user, context, id: workflowId, live, format } = ledgerOf(state);
  const actor = live?.branches?.find(({ id }) => id === request.branch)?.actor;
  const identity = { agent: actor ? actor.agent : agent, user, context: actor?.context ?? context };
  const { plan, caller } = request;
  const input: BranchCheckRequest = {
    plan,
    caller,
    identity,
    parentAgents: actor?.parents ?? [],
    workflowId,
    runId: state.run.runId,
    ...(format === 2 && { format }),
  };
  // Its caller waits for an answer, so the right worker is looked for only briefly.
  const remote = declined && {
    taskQueue: state.run.taskQueue,
    scheduleToStartTimeout: FIND_WORKER,
    heartbeatTimeout: HEARTBEAT_TIMEOUT,
    offerUntil: env.now + FIND_WORKER,
  };
  const options = { summary: 'Check the plan', startToCloseTimeout: 120_000, maximumAttempts: 3, remote };
  const id = addTask(state, { kind: 'check-plan', update, request, local: !remote });
  actions.push({ type: 'start', id, activity: { name: ACTIVITIES.checkBranch, args: [input], ...options } });
}

export function onPlanChecked(
  turn: Turn,
  { update, request, local }: Extract<Task, { kind: 'check-plan' }>,
  event: Ended,
): void {
  if (event.type === 'failed')
    return void turn.actions.push({
      type: 'refuse',
      update,
      refusal: refused(`its plan could not be checked: ${event.failure.message}`),
    });
  const checked = event.result as Declinable<CheckedPlan>;
  if (checked.declined && local) return checkPlan(turn, update, request, checked);
  // It is in this workflow task twice: as a marker, and in the journal.
  turn.state.taskBytes += 2 * jsonBytes(checked);
  onRequest(turn, update, request, checked);
}

/** Prepares the call, and stops before anything that would follow. */
export function continueDryRun(turn: Turn, { update, ledger }: DryRun): void {
  const step = ledger.steps[0] as Step;
  const isOver = step.call ?? (step.state !== 'pending' || step.attempts.length > 0);
  const next = isOver ? undefined : advance(ledger, turn.env);
  if (next?.move.kind === 'work') startActivity(turn, next.move.work, step, { update, ledger: next.ledger });
  else turn.actions.push({ type: 'reply', update, value: checkReply(step) });
}

function answerFor(ledger: Ledger, { digest, branch }: LiveRequest, now: number): ReturnType<typeof answerTo> {
  const answer = answerTo(ledger, digest, now);
  // An answer's size decides what history holds, so that of a format 1 saga must not grow.
  return answer && ledger.format > 1 ? answerWithContext(ledger, answer, branch) : answer;
}

/** Answers from what history holds, so that no caller is told more than the ledger will say. */
export function answerRequests(turn: Turn): void {
  const { state, env, actions } = turn;
  const { persisted, closing } = state;
  if (state.requests.length > 0)
    state.requests = state.requests.filter(({ update, request, keptOpen }) => {
      const answer = persisted && answerFor(persisted, request, env.now);
      const isTaken = (): boolean => persisted !== undefined && hasRequest(persisted, request.digest);
      // `null` means that the request is taken, and its answer will be in history.
      if (answer) actions.push({ type: 'reply', update, value: jsonBytes(answer) <= ANSWER_BYTES ? answer : null });
      else if ((closing || !keptOpen) && isTaken()) actions.push({ type: 'reply', update, value: null });
      else if (closing) actions.push({ type: 'refuse', update, refusal: CLOSING });
      else return true;
      return false;
    });
  answerWorkflows(turn);
}

/** Sends the first answer that the ledger has, and has the reply carry the ledger's changes. That saves a marker. */
export function answerWithChanges(turn: Turn): void {
  const { state, env } = turn;
  for (const open of state.requests) {
    const answer = answerFor(ledgerOf(state), open.request, env.now);
    if (!answer || jsonBytes(answer) > ANSWER_BYTES) continue;
    state.requests = state.requests.filter((other) => other !== open);
    return carry(turn, (journal) => ({
      type: 'reply',
      update: open.update,
      value: journal ? { ...answer, journal } : answer,
    }));
  }
}

/** The answer in a live Update's reply, without the page of the journal that it may carry. */
export function answerIn<Reply>(reply: Reply): Reply {
  if (!isObject(reply)) return reply;
  const { journal, ...answer } = reply as { journal?: Page };
  return journal ? (answer as Reply) : reply;
}
