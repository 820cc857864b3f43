// What a project's own processes do with its key.
import { chmodSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { createCredential, operator } from 'takeback/operator';
import { takebackWorkerOptions } from 'takeback/worker';
import { expect, onTestFinished, test } from 'vitest';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { ANY_PORTS, embedIn, keylessClient, newProject, stopServer } from '../../support/embedded/private.js';
import { silent, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { upgradeTools } from '../../support/replay/upgrade-tools.js';
import { canary, leaks, newKey } from '../../support/secrets/search.js';

test('two first users share one key, and a lost or wrong key loses nothing', async () => {
  const [directory, provider] = [newProject(), await startProvider()];
  const config = { tools: upgradeTools(provider.url) };
  const [one, two] = await Promise.all([embedIn(directory, config), embedIn(directory, config)]);
  const { id } = await one.takeback.start(plan('add:a', 'send:b'));
  const { gates } = await two.takeback.get(id).wait();
  await Promise.all([one, two].map(({ takeback }) => takeback.disconnect()));
  await stopServer(directory);

  const file = join(directory, '.takeback', 'key.json');
  const refusal = (problem) => ({ code: 'no-key', message: expect.stringContaining(`${file} ${problem}`) });
  const good = JSON.parse(readFileSync(file, 'utf8'));
  renameSync(file, `${file}.backup`);
  await expect(embedIn(directory, config)).rejects.toMatchObject(refusal('is missing'));
  writeFileSync(file, JSON.stringify({ ...good, key: newKey(good.key.split(':')[0]) }));
  await expect(embedIn(directory, config)).rejects.toMatchObject(refusal('holds another key'));
  writeFileSync(file, good.key);
  await expect(connect({ directory })).rejects.toMatchObject(refusal('is damaged'));
  await stopServer(directory);
  renameSync(`${file}.backup`, file);
  chmodSync(file, 0o644);

  // The key and the database were restored into a folder that had made a key of its own.
  const idFile = join(directory, '.takeback', 'key.id');
  writeFileSync(idFile, 'project-00000000 00\n');
  await expect(embedIn(directory, config)).rejects.toThrow(`stop takeback and delete ${idFile}`);
  await stopServer(directory);
  rmSync(idFile);

  // The user's keys and approvers come on top of the project's key.
  const { credential, key } = createCredential('Ana');
  const secured = { ...config, encryptionKeys: newKey('mine'), approvers: { Ana: { key } } };
  const { takeback, ops, keyless } = await embedIn(directory, secured);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const gate = gates[0].code;
  await expect(ops.approve(id, { gate, by: 'Ana' })).rejects.toThrow('only if an approver signs it');
  await operator(takeback, { credential }).approve(id, { gate });
  expect((await takeback.get(id).wait({ until: 'end' })).status).toBe('completed');
  const next = await (await takeback.start(plan('add:c'))).wait();
  expect(String((await keyless.inputOf(next.id))[0].metadata['encryption-key-id'])).toBe('mine');
  expect(provider.record).toEqual(['add a', 'add b', 'add c']);
});

test("a user's own worker and plain client work as before, and their saga is private", async () => {
  const [directory, provider, secret] = [newProject(), await startProvider(), canary()];
  const server = await acquireServer({ directory, ...ANY_PORTS });
  const { address } = server.target;
  const [{ client, events }, connection] = [keylessClient(address), await NativeConnection.connect({ address })];
  const takeback = await connect({ address });
  onTestFinished(() => Promise.all([takeback.disconnect(), connection.close(), server.release()]));
  const worker = await Worker.create({
    connection,
    workflowsPath: fileURLToPath(new URL('../../support/replay/own-workflows.js', import.meta.url)),
    ...(await takebackWorkerOptions(
      { tools: upgradeTools(provider.url) },
      { client, taskQueue: 'own', logger: silent },
    )),
  });

  await worker.runUntil(async () => {
    const args = ['child', plan(`add:${secret}`, 'gate:go on', 'add:last').steps];
    const parent = await client.workflow.start('order', { workflowId: 'parent', taskQueue: 'own', args });
    const saga = takeback.get('child');
    const gate = await until(async () => (await saga.ledger().catch(() => undefined))?.gates[0]?.code);
    await parent.signal('takeback:answer child', { digest: 'call-2', ok: true });
    await client.workflow.getHandle('child').signal('approve', { gate, by: 'Mallory' });
    await until(async () => (await saga.ledger()).ignored.length > 0);
    expect((await saga.ledger()).steps).toHaveLength(2);
    await operator(takeback).approve('child', { gate, by: 'Ana' });
    expect(await parent.result()).toBeUndefined();
  });
  expect(provider.record).toEqual([`add ${secret}`, 'add last']);
  expect(leaks([await events('child'), (await events('parent')).slice(1)])).toEqual([]);
});
