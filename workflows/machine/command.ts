// Applies a person's command to a saga.
import { isObject } from '../../contract/common/json.js';
import { type Decision, hasEnded, type Ledger } from '../../contract/ledger/ledger.js';
import type { Command, Outcome } from '../../contract/protocol/messages.js';
import { readCommand } from '../../contract/protocol/read-command.js';
import { REDACTED } from '../../contract/secrets/scrub.js';
import { clip, excerpt, isPlaceholderName } from '../../contract/common/text.js';
import { reasonText } from '../../contract/wording/reasons.js';
import { type Refusal, refusalText } from '../../contract/wording/refusals.js';
import { closeLive, openLive, withdrawGates } from './live/lifecycle.js';
import { correct, correctionHint } from './correct.js';
import { repair } from './repair.js';
import { requestUndo } from './request-undo.js';
import { checkCompletion } from './step/completion.js';
import { edit } from './step/draft.js';
import { answerGate } from './step/gate.js';
import { type Env, timeOf } from './step/move.js';
import { clearStuck, updateStatus } from './step/status.js';
import { cancelBranch, closeBranch } from './tree/commands.js';

const MAX_IGNORED = 100;

/**
 * Applies whatever a signal or an Update holds, or says why not. The caller must have authorised its signature, if any.
 * An approval with new arguments takes effect only with `prepared`, the outcome of its `editWork`.
 */
export function applyCommand(
  ledger: Ledger,
  data: unknown,
  via: Decision['via'],
  env: Env,
  prepared?: Outcome,
): { ledger: Ledger } | { refusal: string } {
  const command = readCommand(data);
  if (typeof command === 'string') return { refusal: command };
  // Format 1 histories may hold a decision under this name. There, the client and the worker refuse it.
  if (ledger.format > 1 && isPlaceholderName(command.by)) return { refusal: refusalText({ code: 'placeholder-name' }) };
  let refusal: Refusal | undefined;
  const next = edit(ledger, (saga) => {
    const decision = decisionOf(command, via, env.now);
    refusal = dispatch(saga, command, decision, env, prepared);
    saga.decisions.push(decision);
    for (const { id, engine } of saga.steps) if (engine.completion) checkCompletion(saga, id, env.now);
    if (decision.signed) saga.signedDecisions = (saga.signedDecisions ?? 0) + 1;
    if (!hasEnded(saga.status)) updateStatus(saga);
  });
  return refusal ? { refusal: refusalText(refusal) } : { ledger: next };
}

export function noteIgnoredSignal(ledger: Ledger, signal: string, data: unknown, why: string, now: number): Ledger {
  // No step holds a result or arguments that were refused, so nothing could tell later which of their values are secret.
  const hidden = ['result', 'args'].filter((field) => isObject(data) && data[field] !== undefined);
  const shown = hidden.reduce((rest, field) => ({ ...(rest as object), [field]: REDACTED }), data);
  const entry = { at: timeOf(now), signal: clip(signal, 100), data: excerpt(shown, 100), why: clip(why, 300) };
  return { ...ledger, ignored: [...ledger.ignored, entry].slice(-MAX_IGNORED) };
}

function decisionOf(command: Command, via: Decision['via'], now: number): Decision {
  const { action, by, reason } = command;
  const decision: Decision = { at: timeOf(now), action, via, by, reason };
  if (command.signature) decision.signed = true;
  if ('branch' in command) decision.branch = command.branch;
  if (action === 'resolve') decision.as = command.as;
  if (action === 'resolve' && command.corrects) decision.corrects = command.corrects;
  if (action === 'undo' && command.force) decision.force = true;
  if (action === 'undo' && command.turn) decision.turn = command.turn;
  if (action === 'undo' && command.since) decision.since = command.since;
  if (action === 'undo' && command.until) decision.until = command.until;
  return decision;
}

function dispatch(
  saga: Ledger,
  command: Command,
  decision: Decision,
  env: Env,
  prepared?: Outcome,
): Refusal | undefined {
  switch (command.action) {
    case 'approve':
    case 'reject':
    case 'confirm':
    case 'decline':
      return answerGate(saga, command, decision, env, prepared);
    case 'retry':
      return repair(saga, command, decision, env);
    case 'resolve':
      if (command.corrects) return correct(saga, command, decision, env);
      return correctionHint(saga, command) ?? repair(saga, command, decision, env);
    case 'undo':
      decision.step = command.step ?? (command.force && saga.stuck?.on === 'undo' ? saga.stuck.step : command.to);
      return requestUndo(saga, command, env);
    case 'open':
      return openLive(saga, env);
    case 'close':
      return command.branch === undefined ? closeLive(saga) : closeBranch(saga, command.branch);
    case 'pause':
      return pause(saga, command, env);
    case 'resume':
      return resume(saga);
    case 'cancel':
      return command.branch === undefined ? cancel(saga, command, env) : cancelBranch(saga, command.branch, decision);
  }
}

function pause(saga: Ledger, { by, reason }: Command, env: Env): Refusal | undefined {
  if (hasEnded(saga.status)) return { code: 'pause-ended', status: saga.status };
  if (saga.stop && !saga.stuck) return { code: 'pause-unwinding' };
  saga.paused ??= { by, reason, since: timeOf(env.now) };
  return undefined;
}

function resume(saga: Ledger): Refusal | undefined {
  if (!saga.paused || hasEnded(saga.status)) return { code: 'not-paused', status: saga.status };
  delete saga.paused;
  return undefined;
}

function cancel(saga: Ledger, { by, reason }: Command, env: Env): Refusal | undefined {
  if (hasEnded(saga.status)) return { code: 'cancel-ended', status: saga.status };
  // A second cancel changes nothing, and never interrupts the unwind.
  if (saga.stop) return undefined;
  saga.stop = { cause: 'cancelled', reason: reasonText({ code: 'cancelled', by, reason }) };
  // A saga that is stopping offers fewer repairs, so they are worked out again.
  clearStuck(saga);
  if (saga.live) withdrawGates(saga, env);
  return undefined;
}
