// The worker's last word on a call. It trusts nothing that the workflow says about who allowed it.
import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { rolesOf } from '../contract/approvers.js';
import type { Catalog } from '../contract/catalog.js';
import { type Fault, messageOf } from '../contract/errors.js';
import type { AttemptReport, CheckedPlan, Work } from '../contract/messages.js';
import { whyDisabled } from '../contract/switches.js';
import { clip } from '../contract/text.js';
import { markSending } from './heartbeat.js';
import type { Invocation } from './invocation.js';
import type { Host } from './perform.js';
import { policy, standingOf } from './policy.js';
import { barredByScope } from './scope.js';
import { signersOf } from './signatures.js';
import type { Switches } from './switches.js';

export function clearance(catalog: Catalog, client: Client, switches: Switches): NonNullable<Host['clear']> {
  async function lacksApproval(invocation: Invocation, held: Work): Promise<boolean> {
    const { approvers } = catalog;
    if (!approvers || held.kind === 'prepare') return false;
    let needed = invocation.terms.undoNeedsApproval ? 1 : 0;
    if (held.kind === 'run') {
      const standing = await standingOf(invocation);
      needed = (await invocation.call(() => policy(standing, catalog))).needs?.approvals ?? 0;
    }
    if (needed === 0) return false;
    const { workflowId = '', runId } = Context.current().info.workflowExecution ?? {};
    const { raw } = await invocation.call(() => client.workflow.getHandle(workflowId, runId).describe());
    const venue = { workflowId, firstRunId: raw.workflowExecutionInfo?.firstRunId ?? '' };
    return signersOf(held, venue, approvers, rolesOf(invocation.tool)) < needed;
  }

  /** If this worker is lost, only the mark tells its undo from someone else who put the state back. */
  async function markUndo(invocation: Invocation): Promise<AttemptReport | undefined> {
    try {
      await invocation.call(() => markSending(client), Date.now() + invocation.work.patience);
      return undefined;
    } catch (error) {
      // A slow Temporal is no failure of the tool, so it costs none of its attempts.
      const message = clip(`Temporal did not confirm that this worker still has the undo: ${messageOf(error)}`, 500);
      return { outcome: 'not-sent', cause: 'no-worker', message };
    }
  }

  return async (invocation, held): Promise<AttemptReport | undefined> => {
    try {
      const outside = await barredByScope(invocation, catalog);
      if (outside) return outside;
      if (await lacksApproval(invocation, held))
        return { outcome: 'not-sent', cause: 'unapproved', message: 'it lacks a signed approval that still counts' };
      if (held.kind === 'undo') return invocation.tool.snapshot && (await markUndo(invocation));
      const off = await switches(held);
      return off && { outcome: 'not-sent', cause: 'barred', message: clip(whyDisabled(off), 500) };
    } catch (error) {
      const message = clip(`it could not be learned whether it is allowed: ${messageOf(error)}`, 500);
      return { outcome: 'not-sent', cause: 'unreadable', message };
    }
  };
}

/** A plan that would be stopped halfway does not start. A switch that cannot be read is asked again at the call. */
export async function unlessDisabled(checked: CheckedPlan, switches: Switches): Promise<CheckedPlan> {
  if (checked.faults.length > 0) return checked;
  const asked = [
    { path: 'agent', agent: checked.identity.agent },
    ...checked.terms.map(([tool]) => ({ path: 'steps', tool })),
  ];
  const faults = await Promise.all(
    asked.map(async (call): Promise<Fault[]> => {
      const off = await switches(call).catch(() => undefined);
      return off ? [{ path: call.path, message: `${whyDisabled(off)}; \`takeback enable\` lifts that` }] : [];
    }),
  );
  return { ...checked, faults: faults.flat() };
}
