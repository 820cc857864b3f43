// What one worker keeps between activities.
import { type Switches, cachedSwitches } from './authorisation/switches.js';
import { LateAnswers } from './late-answers.js';
import { createLocks, type Locks } from './locks/index.js';
import type { Ports } from './ports.js';

export interface Host extends Ports {
  locks: Locks;
  switches: Switches;
  lateAnswers: LateAnswers;
}

export function createHost(ports: Ports): Host {
  return { ...ports, locks: createLocks(ports), switches: cachedSwitches(ports), lateAnswers: new LateAnswers(ports) };
}
