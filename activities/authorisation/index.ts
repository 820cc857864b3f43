// Whether a worker may prepare or send a piece of work. It trusts nothing that the workflow says about who allowed it.
import { rolesOf } from '../../contract/catalog/approvers.js';
import { messageOf } from '../../contract/errors.js';
import type { NotSentCause } from '../../contract/ledger/ledger.js';
import type { AttemptReport } from '../../contract/protocol/messages.js';
import { limitsResources, outOfScope } from '../../contract/catalog/scopes.js';
import { whyDisabled } from '../../contract/protocol/switches.js';
import { clip } from '../../contract/common/text.js';
import { argumentsOf } from '../hooks/arguments.js';
import { classify } from '../hooks/failure.js';
import { Invocation } from '../hooks/invocation.js';
import { fittingEdits } from './edits.js';
import { approvalsFor, resourcesOf, ruleContextOf } from './policy.js';
import { countSigners } from './signatures.js';

const refusal = (cause: NotSentCause, message: string): AttemptReport => ({ outcome: 'not-sent', cause, message });

/** Called before a call is prepared, and last before a call or an undo is sent. Resolves to nothing if it may go ahead. */
export async function authorise(invocation: Invocation): Promise<AttemptReport | undefined> {
  const { work, tool, host } = invocation;
  try {
    // A sub-agent never has more rights than the agents above it.
    const parents = work.parentAgents?.map((agent) => agent ?? undefined) ?? [];
    for (const agent of [work.agentFromPlan ? undefined : work.agent, ...parents]) {
      const outside = await refuseOutOfScope(invocation, agent);
      if (outside) return outside;
    }
    if (await lacksApproval(invocation)) return refusal('unapproved', 'it lacks a signed approval that still counts');
    // A switch never stops an undo.
    if (work.kind === 'undo') return tool.snapshot && (await markUndo(invocation));
    const off = (await Promise.all([work, ...parents.map((agent) => ({ agent }))].map(host.switches))).find(Boolean);
    return off && refusal('barred', clip(whyDisabled(off), 500));
  } catch (error) {
    return refusal('unreadable', clip(`it could not be learned whether it is allowed: ${messageOf(error)}`, 500));
  }
}

async function refuseOutOfScope(invocation: Invocation, agent: string | undefined): Promise<AttemptReport | undefined> {
  const { work, tool } = invocation;
  const { catalog, clock } = invocation.host;
  const { scopes } = catalog;
  if (!scopes || work.kind === 'undo') return undefined;
  const call = { agent, tool };
  let message = outOfScope(scopes, call, clock.now());
  if (message === undefined && limitsResources(scopes, call)) {
    const resolved = work.kind === 'run' ? invocation : await withArguments(invocation);
    try {
      message = resolved && outOfScope(scopes, { ...call, resources: await resourcesOf(resolved) }, clock.now());
    } catch (error) {
      const { outcome, message: why, retryAfter } = classify(error, tool);
      if (outcome !== 'refused') return { ...refusal('unreadable', `its resources are not known: ${why}`), retryAfter };
      message = why ?? 'refused';
    }
  }
  return message === undefined ? undefined : refusal('barred', message);
}

/** Nothing for arguments that do not fit: `prepare` refuses those before it runs any hook. */
async function withArguments({ job, work, entry }: Invocation): Promise<Invocation | undefined> {
  const parsed = await argumentsOf(work, entry);
  return 'faults' in parsed ? undefined : new Invocation(job, work, entry, parsed.value);
}

async function lacksApproval(invocation: Invocation): Promise<boolean> {
  const { work, job, tool, terms } = invocation;
  const { catalog, workflows } = invocation.host;
  if (!catalog.approvers || work.kind === 'prepare') return false;
  let needed = terms.undoNeedsApproval ? 1 : 0;
  if (work.kind === 'run')
    needed = (await approvalsFor(invocation, await ruleContextOf(invocation))).needs?.approvals ?? 0;
  if (needed === 0) return false;
  const { workflowId, runId } = job.task;
  const run = await invocation.within(() => workflows.describe({ workflowId, runId }));
  if (!run) throw new Error(`the workflow ${workflowId} was not found`);
  const workflow = { workflowId, firstRunId: run.firstRunId };
  return countSigners(job.stored, workflow, catalog.approvers, rolesOf(tool), await fittingEdits(invocation)) < needed;
}

/** If this worker dies, only this heartbeat tells its undo apart from someone else who restored the state. */
async function markUndo(invocation: Invocation): Promise<AttemptReport | undefined> {
  const { work, job, host } = invocation;
  try {
    await invocation.within(() => job.task.markSending(), host.clock.now() + work.patience);
    return undefined;
  } catch (error) {
    // A slow Temporal is not the tool's failure, so this does not count as one of its attempts.
    const message = `Temporal did not confirm that this worker still has the undo: ${messageOf(error)}`;
    return refusal('no-worker', clip(message, 500));
  }
}
