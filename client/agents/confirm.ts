// Takes a call or a plan past the gates that the end user answers.
import type { Gate, Ledger } from '../../contract/ledger/ledger.js';
import type { CallReply } from '../../contract/ledger/live.js';
import { hasCode, type Link } from '../link.js';
import type { LiveSaga } from '../live.js';
import { sagaHandle } from '../saga.js';
import { settle } from './run-plan.js';

/** The end user's answer, which the host gets from them and never from the model. Nothing leaves the gate open. */
export type Confirm = (gate: Gate) => boolean | undefined | Promise<boolean | undefined>;

/** Someone else may have answered the gate first, or it may have expired. */
function unlessRefused<T>(instead: () => Promise<T>): (error: unknown) => Promise<T> {
  return (error) => {
    if (hasCode(error, 'refused')) return instead();
    throw error;
  };
}

/** `again` gives the call's present entry. */
export async function confirmCall(
  live: LiveSaga,
  first: CallReply,
  again: () => Promise<CallReply>,
  confirm?: Confirm,
): Promise<CallReply> {
  let reply = first;
  while (reply.gate?.kind === 'confirm') {
    const { gate } = reply;
    const answer = await confirm?.(gate);
    // The text "no" is truthy.
    if (typeof answer !== 'boolean') break;
    reply = await (answer ? live.confirm(gate.code) : live.decline(gate.code)).catch(unlessRefused(again));
    if (reply.gate?.code === gate.code) break;
  }
  return reply;
}

export async function confirmPlan(link: Link, first: Ledger, confirm?: Confirm): Promise<Ledger> {
  const saga = sagaHandle(link, first.id);
  let asked: string | undefined;
  for (let ledger = first; ; ledger = await settle(link, saga.id)) {
    const gate = ledger.gates.find(({ kind, code }) => kind === 'confirm' && code !== asked);
    const answer = gate && (await confirm?.(gate));
    if (!gate || typeof answer !== 'boolean') return ledger;
    asked = gate.code;
    await (answer ? saga.confirm(asked) : saga.decline(asked)).catch(unlessRefused(() => saga.ledger()));
  }
}
