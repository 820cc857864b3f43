import { type Check, is, isStrings } from './checks.js';
import type { Fault } from './errors.js';
import type { Tool } from './tool.js';

export type Scopes = never;
export const checkScopes: Check = is('nothing yet', () => false);
export const checkPermissions: Check = is('a list', isStrings);
export function scopeFaults(_scopes: Scopes | undefined, _tools: ReadonlyMap<string, { tool: Tool }>): Fault[] {
  return [];
}

/** Why the agent may not make this call now, if so. */
export function outOfScope(
  _scopes: Scopes | undefined,
  _call: { agent: string | undefined; tool: Tool; resources: string[] },
  _now: number,
): string | undefined {
  return undefined;
}
