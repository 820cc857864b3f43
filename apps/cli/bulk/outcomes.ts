// Prints each outcome of a decision for many sagas as it comes, and then the count.
import type { BulkOptions, BulkOutcome } from '../../../client/operator/index.js';
import { oneLine } from '../../../contract/common/text.js';
import { EXIT } from '../exit.js';
import { interrupted } from '../interrupt.js';
import { print, printJson } from '../output.js';
import { green, red, statusWord } from '../render/style.js';

/** The command's own worker ends with it, so it stays until each saga has reached its next stop. */
export const PRINT_AND_WAIT: Pick<BulkOptions, 'wait' | 'signal' | 'onOutcome'> = {
  wait: '10m',
  signal: interrupted,
  onOutcome({ id, gate, step, ok, status, message }) {
    const what = oneLine([id, gate ?? step].filter(Boolean).join(' '));
    print(`${ok ? green('✓') : red('✗')} ${what}  ${status ? `${statusWord(status)}  ` : ''}${oneLine(message)}`);
  },
};

/** Returns the exit code. */
export function conclude(outcomes: BulkOutcome[], done: string): number {
  const failed = outcomes.filter(({ ok }) => !ok);
  printJson(outcomes);
  print('', `${outcomes.length - failed.length} of ${outcomes.length} ${done}.`);
  if (interrupted.aborted) return EXIT.interrupted;
  if (failed.some(({ code }) => code === 'no-worker' || code === 'no-server')) return EXIT.failed;
  return failed.length > 0 ? EXIT.waiting : EXIT.ok;
}
