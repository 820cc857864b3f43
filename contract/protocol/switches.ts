import type { Time } from '../ledger/step.js';

/** What can be disabled. */
export type Switchable = { tool: string; agent?: undefined } | { agent: string; tool?: undefined };

export type Disabled = Switchable & { by: string; reason?: string; since: Time };

/** How long a worker caches the state of a switch, in milliseconds. */
export const SWITCH_LAG = 1000;

/** A plan may spell a tool with `_` for each dot, and both spellings share a switch. */
export function switchId({ tool, agent }: Switchable): string {
  return `takeback-switch/${tool === undefined ? `agent/${agent}` : `tool/${tool.replaceAll('.', '_')}`}`;
}

export function nameOfSwitch({ tool, agent }: Switchable): string {
  return tool === undefined ? `the agent ${agent}` : `the tool ${tool}`;
}

export function whyDisabled(off: Disabled): string {
  return `${nameOfSwitch(off)} was disabled by ${off.by}${off.reason ? ` (${off.reason})` : ''}`;
}
