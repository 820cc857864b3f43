import type { HookContext } from '../contract/tool.js';

/** Most of a hook's remaining time: what is given up on by then can still be reported. */
export const timeLeft = ({ notAfter }: HookContext): number =>
  Math.max(Math.floor((notAfter.getTime() - Date.now()) * 0.8), 0);
