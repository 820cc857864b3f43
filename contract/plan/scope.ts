// Checks a plan against its agent's scope.
import type { Catalog } from '../catalog/catalog.js';
import type { Fault } from '../errors.js';
import type { Identity } from '../ledger/ledger.js';
import { limitsResources, outOfScope, withoutScope } from '../catalog/scopes.js';
import { faultAt } from './faults.js';
import { predictResources, type KnownArguments } from './predict-resources.js';
import type { Findings } from './steps.js';
import type { PlacedStep } from './warnings.js';

const LATER = 'its resources are known only at the call; if they are out of scope, the plan stops there and unwinds';

export interface ScopedStep extends PlacedStep {
  /** Absent where the arguments have a fault. */
  known?: KnownArguments;
}

export function scopeFindings(steps: ScopedStep[], { scopes, taskQueue }: Catalog, caller: Identity): Findings {
  const faults: Fault[] = [];
  const warnings: Fault[] = [];
  const { agent } = caller;
  const unscoped = scopes && withoutScope(scopes, agent);
  if (unscoped) return { faults: [faultAt([], unscoped)], warnings };

  for (const { path, entry, known } of steps) {
    const call = { agent, tool: entry.tool };
    const limited = known && limitsResources(scopes, call);
    const resources = limited ? predictResources(entry, known, caller, taskQueue) : undefined;
    const refusal = outOfScope(scopes, { ...call, resources }, Date.now());
    if (refusal) faults.push(faultAt(path, refusal));
    else if (limited && !resources) warnings.push(faultAt(path, LATER));
  }
  return { faults, warnings };
}
