// A ledger as an agent may see it.
import { isStored } from '../../contract/blobs.js';
import type { Action, CallReply } from '../../contract/ledger/live.js';
import { replyFor } from '../../workflows/machine/index.js';
import { type AgentResult, callResult, planResult } from '../../client/agents/results.js';
import type { Found } from './sagas.js';
import type { Reply } from './schemas.js';

export function stepView(reply: CallReply): Reply<'Step'> {
  const { id, tool, state, undoableUntil, gate, remaining } = reply;
  return { ...callResult(reply), id, tool, state, turn: reply.live?.turn, undoableUntil, gate, remaining };
}

const callsIn = (action: Action): Action[] => action.steps?.flatMap(callsIn) ?? [action];

/** `out` gives a branch's id as the caller knows it. */
export function actionView(action: Action, out: (id: string) => string): Action {
  return { ...action, step: out(action.step), steps: action.steps?.flatMap(callsIn) };
}

export function sagaView({ id, kind, ledger }: Omit<Found, 'head'>): Reply<'Saga'> {
  const { message, next, waitsUntil }: Partial<AgentResult> = kind === 'plan' ? planResult(ledger) : {};
  const steps = ledger.steps
    .filter((step) => !step.live?.joined)
    .flatMap((step) => replyFor(ledger, step.id) ?? [])
    .map(stepView)
    .map((step) => (isStored(step.result) ? { ...step, result: undefined, resultOmitted: true as const } : step));
  return {
    id,
    sagaId: ledger.id,
    kind,
    status: ledger.status,
    message,
    next,
    waitsUntil,
    steps,
    remaining: ledger.remaining,
  };
}
