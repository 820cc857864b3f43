import { type Check, is } from './checks.js';
import type { Fault } from './errors.js';
import type { Tool } from './tool.js';

export type Notify = never;
export const checkNotify: Check = is('nothing yet', () => false);
export function notifyFaults(_notify: Notify | undefined, _tools: ReadonlyMap<string, { tool: Tool }>): Fault[] {
  return [];
}
