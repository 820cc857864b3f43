import { formatFault, messageOf, TakebackError, type ErrorCode } from '../../contract/errors.js';
import type { Status } from '../../contract/ledger/ledger.js';
import { oneLine } from '../../contract/common/text.js';
import { printJson, warn, withoutCredentials } from './output.js';

export const EXIT = { ok: 0, failed: 1, usage: 2, undone: 3, waiting: 4, remaining: 5, interrupted: 130 } as const;

const BY_STATUS: Record<Status, number> = {
  completed: EXIT.ok,
  invalid: EXIT.usage,
  undone: EXIT.undone,
  'awaiting-approval': EXIT.waiting,
  paused: EXIT.waiting,
  stuck: EXIT.waiting,
  'partly-undone': EXIT.remaining,
  abandoned: EXIT.remaining,
  // A command leaves a saga running only when it is interrupted.
  running: EXIT.interrupted,
  unwinding: EXIT.interrupted,
};

const CALLER_ERRORS: ErrorCode[] = ['usage', 'invalid-config', 'invalid-plan', 'id-in-use', 'not-found', 'refused'];

export function exitCodeOf(status: Status): number {
  return BY_STATUS[status];
}

/** An error's message as printable lines, with one line for each fault. */
export function errorLines(error: unknown): string[] {
  if (!(error instanceof TakebackError)) return messageOf(error).split('\n').map(oneLine);
  const faults = error.faults.map((fault) => `\n  ${formatFault(fault)}`);
  const head = error.message.slice(0, error.message.length - faults.join('').length);
  return [...head.split('\n'), ...faults.map((line) => line.slice(1))].map(oneLine);
}

/** Reports an error, and returns its exit code. */
export function fail(error: unknown): number {
  const known = error instanceof TakebackError ? error : undefined;
  const [first, ...rest] = errorLines(error).map(withoutCredentials);
  warn(`takeback: ${first}`, rest);
  if (process.env.TAKEBACK_DEBUG && error instanceof Error)
    warn(
      withoutCredentials(error.stack ?? '')
        .split('\n')
        .map(oneLine),
    );
  printJson({
    error: {
      code: known?.code ?? 'failed',
      message: withoutCredentials(known?.message ?? messageOf(error)),
      faults: known?.faults.map(({ path, message }) => ({ path, message: withoutCredentials(message) })) ?? [],
    },
  });
  return known && CALLER_ERRORS.includes(known.code) ? EXIT.usage : EXIT.failed;
}
