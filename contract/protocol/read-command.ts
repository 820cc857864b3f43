// Reads a command from whatever a signal or an Update holds.
import { isObject, jsonBytes } from '../common/json.js';
import { RESOLUTIONS } from '../ledger/ledger.js';
import { formatBytes, LIMITS } from '../limits.js';
import type { Command } from './messages.js';
import { excerpt, personOf } from '../common/text.js';

const FIELDS = {
  approve: ['gate', 'args'],
  reject: ['gate'],
  confirm: ['gate'],
  decline: ['gate'],
  cancel: ['branch'],
  open: [],
  close: ['branch'],
  pause: [],
  resume: [],
  retry: ['step'],
  resolve: ['as', 'result', 'step', 'corrects'],
  undo: ['to', 'force', 'seen', 'step', 'since', 'until', 'branch', 'turn', 'agent'],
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
    const isJson = field === 'result' || field === 'args';
    if (field === 'action' || value === undefined || (value === null && !isJson)) continue;
    if (field === 'signature') {
      const { at, value: signed } = isObject(value) ? value : {};
      if (![at, signed].every((part) => typeof part === 'string' && part.length <= LIMITS.nameLength))
        return 'signature: expected one that the SDK made';
      command.signature = { at, value: signed };
      continue;
    }
    if (!allowed.includes(field)) return `unknown field ${excerpt(field, 60)}; ${action} takes ${allowed.join(', ')}`;
    const limit = field === 'reason' || field === 'branch' ? LIMITS.textLength : LIMITS.nameLength;
    if (isJson) {
      if (jsonBytes(value) > LIMITS.valueBytes) return `${field}: larger than ${formatBytes(LIMITS.valueBytes)}`;
    } else if (field === 'force') {
      if (typeof value !== 'boolean') return `force: expected true or false, got ${excerpt(value, 60)}`;
    } else if (typeof value !== 'string' || value.length > limit) {
      return `${field}: expected text of at most ${limit} characters, got ${excerpt(value, 60)}`;
    }
    const isFreeText = typeof value === 'string' && (field === 'by' || field === 'reason');
    if (!isFreeText) command[field] = value;
    else if (personOf(value) !== '') command[field] = value.trim();
  }

  const needed =
    action === 'resolve'
      ? ['as', 'by', 'reason', ...(command.corrects === undefined ? [] : ['step'])]
      : action === 'undo'
        ? ['by']
        : allowed.filter((field) => field === 'gate');
  const missing = needed.filter((field) => command[field] === undefined);
  if (missing.length > 0) return `${action} needs ${missing.map((field) => `"${field}"`).join(' and ')}`;
  const unknown = ['as', 'corrects'].find(
    (field) => field in command && !RESOLUTIONS.some((each) => each === command[field]),
  );
  if (unknown) return `${unknown}: expected one of ${RESOLUTIONS.join(', ')}`;
  if (command.turn !== undefined && (command.to ?? command.step) !== undefined)
    return 'turn goes with no "to" or "step"';
  if (typeof command.seen === 'string') {
    if (!/^[\da-f]{64}$/.test(command.seen)) return 'seen: expected the 64 characters that `takeback show` gave';
    if (!command.force || command.step === undefined) return 'seen needs "force" and "step"';
  }
  return command as unknown as Command;
}
