import type { HookContext } from '../../contract/tool.js';

export type Deadline = Pick<HookContext, 'signal' | 'notAfter'>;

/** 80% of the hook's remaining time, in ms. The rest is for reporting that the work timed out. */
export const timeLeft = ({ notAfter }: Deadline): number =>
  Math.max(Math.floor((notAfter.getTime() - Date.now()) * 0.8), 0);

/** Ask just before a write: none may start once this is true. */
export const isTooLate = ({ signal, notAfter }: Deadline): boolean =>
  signal.aborted || Date.now() >= notAfter.getTime();
