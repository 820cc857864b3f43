import { type Check, is } from './checks.js';
import type { Fault } from './errors.js';
import type { Tool } from './tool.js';

export const checkSecrets: Check = is('nothing yet', () => false);
export function secretFaults(_tools: ReadonlyMap<string, { tool: Tool }>): Fault[] {
  return [];
}
