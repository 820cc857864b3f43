import { type Check, is, isStrings } from './checks.js';
import type { Fault } from './errors.js';
import type { Tool } from './tool.js';

export type Approvers = never;
export const checkApprovers: Check = is('nothing yet', () => false);
export const checkRoles: Check = is('a list', isStrings);
export function roleFaults(_approvers: Approvers | undefined, _tools: ReadonlyMap<string, { tool: Tool }>): Fault[] {
  return [];
}
