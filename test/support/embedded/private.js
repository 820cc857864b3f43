// A project on its own embedded server, and a plain Temporal client that does not have its key.
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { embed } from 'takeback/embedded';
import { operator } from 'takeback/operator';
import { onTestFinished } from 'vitest';
import { isRunning, readOwner } from '../../../dist/platform/server/lease.js';
import { silent, unique } from '../harness.js';
import { eventually, folderWith } from './processes.js';

export const ANY_PORTS = { port: 0, uiPort: 0 };

/** Stops the server that a test started in this folder, which would otherwise linger. */
export async function stopServer(directory) {
  const { pid, serverPid } = readOwner(join(directory, '.takeback')).owner ?? {};
  if (pid && isRunning(pid)) process.kill(pid);
  await eventually(() => [pid, serverPid].some((each) => each && isRunning(each))).toBe(false);
}

export function newProject() {
  const directory = folderWith();
  onTestFinished(() => stopServer(directory));
  return directory;
}

export async function embedIn(directory, config) {
  const takeback = await embed(config, { directory, logger: silent, ...ANY_PORTS });
  onTestFinished(() => takeback.disconnect());
  return { takeback, ops: operator(takeback), keyless: keylessClient(takeback.temporal.connection.options.address) };
}

const passThrough = { toPayload: (payload) => payload, fromPayload: (payload) => payload };

export function keylessClient(address) {
  const connection = Connection.lazy({ address });
  onTestFinished(() => connection.close());
  const client = new Client({ connection });
  // Its arguments are payloads, as they were read from history.
  const copier = new Client({ connection });
  copier.options.loadedDataConverter.payloadConverter = passThrough;

  const events = async (id) => (await client.workflow.getHandle(id).fetchHistory()).events;
  const fails = (promise) =>
    promise.then(
      () => 'it was accepted',
      (error) => error.cause?.message ?? error.message,
    );
  return {
    address,
    client,
    copier,
    events,
    fails,
    inputOf: async (id) => (await events(id))[0].workflowExecutionStartedEventAttributes.input.payloads,
    updatesOf: async (id) =>
      (await events(id)).flatMap(
        (event) => event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest.input ?? [],
      ),
    /** Resolves to why the workflow failed. */
    run: (sender, type, args, workflowId = unique('keyless')) =>
      fails(sender.workflow.execute(type, { workflowId, taskQueue: 'takeback', args })),
  };
}
