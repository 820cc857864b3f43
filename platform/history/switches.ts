// A tool or an agent is disabled while a workflow with its id is open, so Temporal stores it and no worker has to be running.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { MEMO_KEY, WORKFLOWS } from '../../contract/protocol/names.js';
import { type Disabled, type Switchable, switchId } from '../../contract/protocol/switches.js';
import { describe } from './locate.js';

function entryOf(target: Switchable, { memo, startTime }: Omit<WorkflowExecutionInfo, 'raw'>): Disabled {
  const { by = 'an unnamed operator', reason, tool } = (memo?.[MEMO_KEY] ?? {}) as Partial<Disabled>;
  return { ...(target.tool && tool ? { tool } : target), by, reason, since: startTime.toISOString() };
}

export async function readSwitch(client: Client, target: Switchable): Promise<Disabled | undefined> {
  const found = await describe(client, switchId(target));
  return found?.status.name === 'RUNNING' && found.type === WORKFLOWS.switch ? entryOf(target, found) : undefined;
}

/** The list can lag a moment behind the switches. */
export async function listSwitches(client: Client): Promise<Disabled[]> {
  const query = `WorkflowType = '${WORKFLOWS.switch}' AND ExecutionStatus = 'Running'`;
  const all: Disabled[] = [];
  for await (const row of client.workflow.list({ query })) {
    const [, kind, name = ''] = /^[^/]*\/(tool|agent)\/(.*)$/s.exec(row.workflowId) ?? [];
    if (kind) all.push(entryOf(kind === 'tool' ? { tool: name } : { agent: name }, row));
  }
  return all;
}
