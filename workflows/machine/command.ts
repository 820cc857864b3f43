// Reads a command from whatever a signal or an Update holds, and applies it.
import { isObject, jsonBytes } from '../../contract/json.js';
import { type Decision, hasEnded, type Ledger, RESOLUTIONS } from '../../contract/ledger.js';
import { formatBytes, LIMITS } from '../../contract/limits.js';
import type { Command } from '../../contract/messages.js';
import { excerpt, personOf } from '../../contract/text.js';
import { answerGate } from './step/gate.js';
import { close, openAgain, showLive, withdrawGates } from './live/lifecycle.js';
import { type Env, timeOf } from './step/move.js';
import { pause, resume } from './pause.js';
import { showProgress } from './plan/plan.js';
import { repair, requestUndo, unpark } from './repair.js';

const FIELDS = {
  approve: ['gate'],
  reject: ['gate'],
  confirm: ['gate'],
  decline: ['gate'],
  cancel: [],
  open: [],
  close: [],
  pause: [],
  resume: [],
  retry: ['step'],
  resolve: ['as', 'result', 'step'],
  undo: ['to', 'force', 'step', 'since', 'until'],
} as const satisfies Record<Command['action'], readonly string[]>;

const ACTIONS = Object.keys(FIELDS) as Command['action'][];

/** The command, or why it is not one. An unknown field is refused: `{ "approved": false }` must not approve. */
export function readCommand(data: unknown): Command | string {
  if (!isObject(data)) return `expected an object, got ${excerpt(data, 60)}`;
  const action = ACTIONS.find((each) => each === data.action);
  if (!action) return `action: expected one of ${ACTIONS.join(', ')}`;
  const allowed: string[] = [...FIELDS[action], 'by', 'reason'];
  const command: Record<string, unknown> = { action };

  for (const [field, value] of Object.entries(data)) {
    if (field === 'action' || value === undefined || (value === null && field !== 'result')) continue;
    if (field === 'signature') {
      const { at, value: signed } = isObject(value) ? value : {};
      if (![at, signed].every((part) => typeof part === 'string' && part.length <= LIMITS.nameLength))
        return 'signature: expected one that the SDK made';
      command.signature = { at, value: signed };
      continue;
    }
    if (!allowed.includes(field)) return `unknown field ${excerpt(field, 60)}; ${action} takes ${allowed.join(', ')}`;
    const limit = field === 'reason' ? LIMITS.textLength : LIMITS.nameLength;
    if (field === 'result') {
      if (jsonBytes(value) > LIMITS.valueBytes) return `result: larger than ${formatBytes(LIMITS.valueBytes)}`;
    } else if (field === 'force') {
      if (typeof value !== 'boolean') return `force: expected true or false, got ${excerpt(value, 60)}`;
    } else if (typeof value !== 'string' || value.length > limit) {
      return `${field}: expected text of at most ${limit} characters, got ${excerpt(value, 60)}`;
    }
    const isWords = typeof value === 'string' && (field === 'by' || field === 'reason');
    if (!isWords) command[field] = value;
    else if (personOf(value) !== '') command[field] = value.trim();
  }

  const needed =
    action === 'resolve'
      ? ['as', 'by', 'reason']
      : action === 'undo'
        ? ['by']
        : allowed.filter((field) => field === 'gate');
  const missing = needed.filter((field) => command[field] === undefined);
  if (missing.length > 0) return `${action} needs ${missing.map((field) => `"${field}"`).join(' and ')}`;
  if (action === 'resolve' && !RESOLUTIONS.some((each) => each === command.as)) {
    return `as: expected one of ${RESOLUTIONS.join(', ')}`;
  }
  return command as unknown as Command;
}

/**
 * Returns why the command does not count, if so. The caller then discards any change.
 * A command keeps its signature only if a worker has verified it.
 */
export function applyCommand(saga: Ledger, command: Command, via: Decision['via'], env: Env): string | undefined {
  const { action, by, reason } = command;
  const decision: Decision = { at: timeOf(env.now), action, via, by, reason };
  if (command.signature) {
    decision.signed = true;
    saga.signedDecisions = (saga.signedDecisions ?? 0) + 1;
  }
  if (action === 'resolve') decision.as = command.as;
  if (action === 'undo' && command.force) decision.force = true;
  if (action === 'undo' && command.since) decision.since = command.since;
  if (action === 'undo' && command.until) decision.until = command.until;
  const refusal = dispatch(saga, command, decision, env);
  saga.decisions.push(decision);
  if (hasEnded(saga.status)) return refusal;
  if (saga.live && !saga.stop) showLive(saga);
  else if (!saga.stuck) showProgress(saga);
  return refusal;
}

function dispatch(saga: Ledger, command: Command, decision: Decision, env: Env): string | undefined {
  switch (command.action) {
    case 'approve':
    case 'reject':
    case 'confirm':
    case 'decline':
      return answerGate(saga, command, decision, env);
    case 'retry':
    case 'resolve':
      return repair(saga, command, decision, env);
    case 'undo':
      decision.step = command.step ?? (command.force && saga.stuck?.on === 'undo' ? saga.stuck.step : command.to);
      return requestUndo(saga, command);
    case 'open':
      return openAgain(saga, env);
    case 'close':
      return close(saga);
    case 'pause':
      return pause(saga, command, env);
    case 'resume':
      return resume(saga);
    case 'cancel':
      return cancel(saga, command, env);
  }
}

function cancel(saga: Ledger, { by, reason }: Command, env: Env): string | undefined {
  if (hasEnded(saga.status)) return `the saga has ended as ${saga.status}; \`takeback undo\` takes back what remains`;
  // A second cancel changes nothing, and never interrupts the unwind.
  if (saga.stop) return undefined;
  saga.stop = { cause: 'cancelled', reason: `cancelled${by ? ` by ${by}` : ''}${reason ? `: ${reason}` : ''}` };
  // What is stuck is worked out again, since a saga that is stopping has fewer ways on.
  unpark(saga);
  if (saga.live) withdrawGates(saga, env);
  return undefined;
}
