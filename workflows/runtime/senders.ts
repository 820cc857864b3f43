// On a private embedded server, a signal or an Update counts only if it was sent with the project's key, and only once.
import { workflowInfo } from '@temporalio/workflow';
import { isObject } from '../../contract/common/json.js';
import { COMMAND_REFUSED, LATE_ANSWER_SIGNAL, PARENT_SIGNALS, RUN_CLOSING } from '../../contract/protocol/names.js';
import { type Sender, UNKEYED, WHY_UNKEYED } from '../../contract/protocol/sender.js';
import type { Refusal, SagaEvent } from '../machine/index.js';

let since = Infinity;
const used = new Set<string>();

function senderIn(extra: unknown[]): Sender | undefined {
  const last = extra.at(-1);
  return isObject(last) && typeof last.since === 'number' ? (last as unknown as Sender) : undefined;
}

/** Takes the workflow's spare arguments. A signal may have no data at all, so only these show that the server is private. */
export function noteStart(extra: unknown[]): void {
  since = senderIn(extra)?.since ?? Infinity;
}

export const needsKey = (): boolean => Date.now() >= since;

/** Why the message does not count, if it does not. It changes nothing, so a validator may ask. */
export function refuseSender(extra: unknown[]): Refusal | undefined {
  if (!needsKey()) return undefined;
  const seal = senderIn(extra)?.seal;
  const message = WHY_UNKEYED;
  if (!seal?.byClient || used.has(seal.nonce)) return { type: COMMAND_REFUSED, message };
  // An earlier run may have taken it. If it only crossed a continue-as-new, its sender now encrypts it afresh.
  return seal.at < workflowInfo().startTime.getTime() ? { type: RUN_CLOSING, message } : undefined;
}

export function noteTaken(extra: unknown[]): void {
  const nonce = senderIn(extra)?.seal?.nonce;
  if (nonce !== undefined) used.add(nonce);
}

/** The signal as the machine should see it. */
export function signalEvent(name: string, data: unknown, extra: unknown[]): SagaEvent {
  const counts = !refuseSender(extra) || isFromWorker(name, senderIn(extra));
  noteTaken(extra);
  if (counts) return { type: 'signal', name, data };
  // Temporal lets anyone cancel a workflow, so refusing this signal would protect nothing.
  return { type: 'signal', name, data: name === 'cancel' ? { reason: UNKEYED } : UNKEYED };
}

/** These may cross a continue-as-new, and a second copy of one changes nothing. */
function isFromWorker(name: string, sender: Sender | undefined): boolean {
  if (name === LATE_ANSWER_SIGNAL) return sender?.seal !== undefined;
  const isParents = workflowInfo().parent !== undefined && (name === PARENT_SIGNALS.ask || name === 'cancel');
  return isParents && sender?.seal?.byClient === false;
}
