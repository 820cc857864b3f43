// What a client without the project's key can tell a user's own workflow about its sagas.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { takebackWorkerOptions } from 'takeback/worker';
import { expect, onTestFinished, test } from 'vitest';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { ANY_PORTS, keylessClient, newProject } from '../../support/embedded/private.js';
import { silent, until } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';
import { upgradeTools } from '../../support/replay/upgrade-tools.js';

test("one saga's answer, copied from history, opens no gate of another saga in the same workflow", async () => {
  const [directory, provider] = [newProject(), await startProvider()];
  const server = await acquireServer({ directory, ...ANY_PORTS });
  const { address } = server.target;
  const [{ client, copier, events }, connection] = [
    keylessClient(address),
    await NativeConnection.connect({ address }),
  ];
  const takeback = await connect({ address });
  onTestFinished(() => Promise.all([takeback.disconnect(), connection.close(), server.release()]));
  const config = { tools: upgradeTools(provider.url) };
  const worker = await Worker.create({
    connection,
    workflowsPath: fileURLToPath(new URL('../../support/embedded/two-sagas.js', import.meta.url)),
    ...(await takebackWorkerOptions(config, { client, taskQueue: 'own', logger: silent })),
  });

  await worker.runUntil(async () => {
    const parent = await client.workflow.start('twoSagas', { workflowId: 'parent', taskQueue: 'own' });
    const saga = takeback.get('second');
    const gate = await until(async () => (await saga.ledger().catch(() => undefined))?.gates[0]?.code);
    const [answer] = (await events('parent')).flatMap((event) => event.workflowExecutionSignaledEventAttributes ?? []);
    await copier.workflow.getHandle('parent').signal('takeback:answer second', answer.input.payloads[0]);
    await operator(takeback).reject('second', { gate, by: 'Ana' });
    expect(await parent.result()).toBe('not approved');
  });
});
