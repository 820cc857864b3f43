// The requests of a user's workflows: the `saga()` that started this one, and those nested in it. All go by signal.
import { isObject } from '../../../contract/common/json.js';
import { hasEnded, type Ledger } from '../../../contract/ledger/ledger.js';
import { endDigest, type LiveRequest, type ParentAnswer } from '../../../contract/ledger/live.js';
import { branchId } from '../../../contract/ledger/tree.js';
import { LIMITS } from '../../../contract/limits.js';
import { acceptRequest, type AddressedAnswer, answerForWorkflow, applyCommand, hasRequest } from '../core.js';
import { narrow } from '../tree/narrow.js';
import { isLiveRequest } from './read-request.js';
import { addTask, hasTask, ledgerOf, type SagaState, setLedger, type Turn } from './state.js';

export function onWorkflowRequest(turn: Turn, request: unknown): void {
  const { state, env } = turn;
  const ledger = ledgerOf(state);
  if (request === 'close') {
    const closed = applyCommand(ledger, { action: 'close' }, 'signal', env);
    if ('ledger' in closed) setLedger(state, closed.ledger);
  } else if (isLiveRequest(request)) take(turn, request);
  else if (isObject(request) && typeof request.gone === 'string') unwindSagasOf(turn, request.gone, request.but);
}

function take(turn: Turn, given: LiveRequest): void {
  const { state, env } = turn;
  const ledger = ledgerOf(state);
  const { digest, replyTo, branch = ledger.id } = given;
  // A nested saga is not told whose the root is: that would pass through a header, which nothing encrypts.
  const request = replyTo === undefined ? given : { ...given, agent: ledger.agent, user: given.user ?? ledger.user };
  // One more step would cost the first its undo.
  const isFull = request.ask === 'call' && (ledger.live?.calls ?? 0) >= LIMITS.undoDepth && !hasRequest(ledger, digest);
  const taken = isFull
    ? { refusal: `a saga and those nested in it take at most ${LIMITS.undoDepth} steps` }
    : acceptRequest(ledger, request, env.now);
  if ('refusal' in taken) {
    const saga = request.ask === 'branch' ? branchId(branch, request.name) : branch;
    const answer: ParentAnswer = { digest, ok: false, message: `The saga refused it: ${taken.refusal}.` };
    if (request.ask === 'branch' && hasCompleted(ledger, request.branch)) answer.outerCompleted = true;
    return signal(turn, { answer, to: replyTo === undefined ? undefined : { workflowId: replyTo, saga } });
  }
  setLedger(state, taken.ledger);
  state.awaited = [...new Set(state.awaited).add(digest)];
  state.unsent = [...state.unsent, digest];
}

/** Whether the saga's body has returned, and nothing has stopped or undone it. Only then may a later saga start outside it. */
function hasCompleted(ledger: Ledger, id: string | undefined): boolean {
  const part = id === undefined ? ledger : narrow(ledger, id);
  if (!part) return true;
  return hasEnded(part.status) ? part.status === 'completed' : part.live?.closing !== undefined && !part.stop;
}

function unwindSagasOf({ state, env }: Turn, workflowId: string, but: unknown): void {
  for (const { id, replyTo, digest, closed } of ledgerOf(state).live?.branches ?? []) {
    if (replyTo !== workflowId || closed || (typeof but === 'string' && digest.endsWith(but))) continue;
    const { agent, user } = ledgerOf(state);
    const reason = 'its run ended before the saga did';
    const end = { ask: 'end', as: 'unwind', reason, agent, user, branch: id, digest: endDigest(id) } as const;
    const taken = acceptRequest(ledgerOf(state), end, env.now);
    if ('ledger' in taken) setLedger(state, taken.ledger);
  }
}

export function answerWorkflows(turn: Turn): void {
  const { persisted, unsent } = turn.state;
  if (!persisted || unsent.length === 0) return;
  turn.state.unsent = unsent.filter((digest) => {
    const answer = answerForWorkflow(persisted, digest);
    if (answer) signal(turn, answer);
    return !answer;
  });
}

/** The root's parent sees the run end. A nested saga in another workflow does not, so the run waits until it has been told. */
export function owesNestedSaga(state: SagaState): boolean {
  const { persisted, unsent } = state;
  const isSending = hasTask(state, (task) => task.kind === 'signal-parent' && task.nested);
  return isSending || (persisted !== undefined && unsent.some((digest) => answerForWorkflow(persisted, digest)?.to));
}

function signal({ state, actions }: Turn, { answer, to }: AddressedAnswer): void {
  const id = addTask(state, { kind: 'signal-parent', digest: answer.digest, nested: to !== undefined });
  actions.push({ type: 'signal-parent', id, answer, ...(to && { to }) });
}
