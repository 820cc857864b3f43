// A lock on one exact name, which calls without idempotency take too. It is the only lock that the first release knows,
// so it keeps those calls apart from the locks that it left, and from its workers during an upgrade.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { GRPC, grpcCode } from '../../platform/temporal/connect.js';
import { shortHash } from '../../contract/hash.js';
import { RELEASE_SIGNAL, WORKFLOWS } from '../../contract/names.js';
import { codeSpan } from '../../contract/text.js';

const lockId = (resource: string): string => `takeback-lock-${shortHash(resource)}`;

export class NamedLocks {
  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
  ) {}

  /** The id of the lock's run, or nothing if the resource was still held at `giveUpAt`. */
  async take(
    resource: string,
    label: string,
    { key, until, giveUpAt }: { key: string; until: number; giveUpAt: number },
  ): Promise<string | undefined> {
    for (let pause = 25; ; pause = Math.min(pause * 2, 500)) {
      try {
        const { firstExecutionRunId } = await this.client.workflow.start(WORKFLOWS.lock, {
          workflowId: lockId(resource),
          taskQueue: this.taskQueue,
          args: [{ holder: key }],
          workflowExecutionTimeout: Math.max(until - Date.now(), 1000),
          staticSummary: codeSpan(`Lock on ${label}`),
        });
        return firstExecutionRunId;
      } catch (error) {
        // Temporal Cloud limits how often one id is started, so that too is a wait for a turn.
        const isBusy = grpcCode(error) === GRPC.resourceExhausted;
        if (!isBusy && !(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      }
      if (Date.now() + pause >= giveUpAt) return undefined;
      await sleep(pause * (0.5 + Math.random() / 2));
    }
  }

  /** Ends that run of the lock, or with no `runId` the present one, if the call with this key holds it. */
  release(resource: string, key: string, runId?: string): Promise<void> {
    return this.client.workflow.getHandle(lockId(resource), runId).signal(RELEASE_SIGNAL, key);
  }
}
