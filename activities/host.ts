// What one worker keeps between activities.
import type { Outcome, Work } from '../contract/protocol/messages.js';
import { cachedSwitches, type Switches } from './authorisation/switches.js';
import { createLocks, type Locks } from './locks/index.js';
import type { Ports } from './ports.js';

export interface Host extends Ports {
  locks: Locks;
  switches: Switches;
  /** Takes the outcome of a write whose hook returned after its timeout. */
  reportLate: (work: Work, outcome: Outcome) => unknown;
}

export function createHost(ports: Ports, reportLate: Host['reportLate']): Host {
  return { ...ports, locks: createLocks(ports), switches: cachedSwitches(ports), reportLate };
}
