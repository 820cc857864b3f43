// The requests of a user's workflows: the `saga()` that started this one, and those nested in it. All go by signal.
import { branchId } from '../../../contract/ledger/tree.js';
import { acceptRequest, type AddressedAnswer, answerForWorkflow, applyCommand } from '../core.js';
import { isLiveRequest } from './read-request.js';
import { addTask, hasTask, ledgerOf, type SagaState, setLedger, type Turn } from './state.js';

export function onWorkflowRequest(turn: Turn, request: unknown): void {
  const { state, env } = turn;
  const ledger = ledgerOf(state);
  if (request === 'close') {
    const closed = applyCommand(ledger, { action: 'close' }, 'signal', env);
    if ('ledger' in closed) setLedger(state, closed.ledger);
  } else if (isLiveRequest(request)) {
    const { digest, replyTo, branch = ledger.id } = request;
    const taken = acceptRequest(ledger, request, env.now);
    if ('refusal' in taken) {
      const saga = request.ask === 'branch' ? branchId(branch, request.name) : branch;
      const answer = { digest, ok: false, message: `The saga refused it: ${taken.refusal}.` };
      return signal(turn, { answer, to: replyTo === undefined ? undefined : { workflowId: replyTo, saga } });
    }
    setLedger(state, taken.ledger);
    state.awaited = [...new Set(state.awaited).add(digest)];
    state.unsent = [...state.unsent, digest];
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
