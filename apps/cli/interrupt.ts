import { once } from 'node:events';
import { EXIT } from './exit.js';
import { printJson, warn } from './output.js';

const controller = new AbortController();

/** Aborted by the first Ctrl-C or SIGTERM, once `catchInterrupts` has been called. */
export const interrupted: AbortSignal = controller.signal;

export function interrupt(): void {
  if (!interrupted.aborted) return controller.abort();
  warn('', 'Stopped at once. If a call was running, its outcome is unknown until the next worker settles it.');
  printJson({ error: { code: 'interrupted', message: 'Stopped by a second signal.', faults: [] } });
  process.exit(EXIT.interrupted);
}

function stopAtOnce(): void {
  const message = 'Interrupted before the command finished.';
  warn('', message);
  printJson({ error: { code: 'interrupted', message, faults: [] } });
  process.exit(EXIT.interrupted);
}

/** Until `catchInterrupts` is called, Ctrl-C ends the process at once, and says so. */
export function exitOnInterrupt(): void {
  process.on('SIGINT', stopAtOnce);
}

/**
 * From here on, the first signal asks the command to stop cleanly, and the second ends the process. A command with its
 * own way to stop gives `onSignal`, which must abort `stopping` when it is first called.
 */
export function catchInterrupts(onSignal = interrupt, stopping = interrupted): void {
  let first = 0;
  const heard = (): void => {
    first ||= Date.now();
    // npm and npx pass on the Ctrl-C that the terminal has already sent, so one key press can arrive twice.
    if (!stopping.aborted || Date.now() - first > 200) onSignal();
  };
  process.on('SIGINT', heard).on('SIGTERM', heard).off('SIGINT', stopAtOnce);
}

export async function untilInterrupted(): Promise<void> {
  if (!interrupted.aborted) await once(interrupted, 'abort');
}

/** Reports that the person stopped or declined before anything was done, and returns the exit code. */
export function reportAborted(message: string): number {
  warn(message);
  printJson({ error: { code: 'interrupted', message, faults: [] } });
  return interrupted.aborted ? EXIT.interrupted : EXIT.waiting;
}
