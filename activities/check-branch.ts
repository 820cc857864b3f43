// Checks a plan that a live saga is to run as a branch.
import type { BranchCheckRequest, CheckedPlan } from '../contract/protocol/messages.js';
import type { Identity } from '../contract/ledger/ledger.js';
import type { Switches } from './authorisation/switches.js';
import { checkRequest, refuseIfDisabled } from './check.js';
import type { Ports } from './ports.js';

/** A sub-agent's plan must be one that each agent above it could run too. */
export async function checkBranch(
  request: BranchCheckRequest,
  host: Ports & { switches: Switches },
): Promise<CheckedPlan> {
  const checkAs = async (identity: unknown): Promise<CheckedPlan> =>
    refuseIfDisabled(await checkRequest({ ...request, identity }, host), host.switches);
  const checked = await checkAs(request.identity);
  for (const agent of checked.faults.length > 0 ? [] : request.parentAgents) {
    const above = await checkAs({ ...(request.identity as Identity), agent: agent ?? undefined });
    if (above.faults.length > 0) return above;
  }
  return checked;
}
