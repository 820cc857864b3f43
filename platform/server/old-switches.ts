import { Connection } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { MEMO_KEY, WORKFLOWS } from '../../contract/protocol/names.js';
import type { Disabled } from '../../contract/protocol/switches.js';
import { isEncrypted } from '../codec/envelope.js';
import { holdSwitch } from '../project/switches.js';
import type { ServerAddress } from './lease.js';

/** Gives a file to each switch that was set before the project had a key. */
export async function holdOldSwitches(home: string, { address, namespace }: ServerAddress): Promise<void> {
  const connection = Connection.lazy({ address });
  const query = `WorkflowType = '${WORKFLOWS.switch}' AND ExecutionStatus = 'Running'`;
  let nextPageToken: Uint8Array | undefined;
  try {
    do {
      const page = await connection.workflowService.listWorkflowExecutions({ namespace, query, nextPageToken });
      for (const { execution, memo, startTime } of page.executions) {
        const [, kind, name = ''] = /^[^/]*\/(tool|agent)\/(.*)$/s.exec(execution?.workflowId ?? '') ?? [];
        const note = memo?.fields?.[MEMO_KEY];
        const said: Partial<Disabled> = note && !isEncrypted(note) ? defaultPayloadConverter.fromPayload(note) : {};
        const target = kind === 'tool' ? { tool: said.tool ?? name } : { agent: name };
        const since = new Date(Number(startTime?.seconds ?? 0) * 1000).toISOString();
        if (kind) holdSwitch(home, { ...target, by: said.by ?? 'an unnamed operator', reason: said.reason, since });
      }
      ({ nextPageToken } = page);
    } while (nextPageToken.length);
  } finally {
    await connection.close();
  }
}
