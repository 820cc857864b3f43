// On a shared server, a declared secret reaches history in clear only if the config says that it may.
import { defineTool } from 'takeback';
import { connect } from 'takeback/client';
import { startWorker, takebackWorkerOptions } from 'takeback/worker';
import { expect, inject, onTestFinished, test } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { silent, unique, until } from '../../support/harness.js';
import { canary, leaks, newKey, newNamespace, rawRecords } from '../../support/secrets/search.js';

const { address } = inject('temporal');
const tools = [defineTool({ name: 'pin.check', secrets: ['pin'], reversibility: 'read', run: () => 'ok' })];
const steps = () => [{ tool: 'pin.check', args: { pin: canary() } }];
const refusal = {
  code: 'invalid-config',
  message: expect.stringMatching(/pin.check declares secrets.*TAKEBACK_ENCRYPTION_KEYS.*allowUnencryptedSecrets/),
};

async function client(options) {
  const takeback = await connect({ address, ...options });
  onTestFinished(() => takeback.disconnect());
  return takeback;
}

test('with no key, no kind of worker starts until it is told to do without', async () => {
  const taskQueue = unique('queue');
  const takeback = await client({ taskQueue });
  await expect(startWorker({ tools, taskQueue }, { address, logger: silent })).rejects.toMatchObject(refusal);
  const own = { client: takeback.temporal, taskQueue, logger: silent };
  await expect(takebackWorkerOptions({ tools }, own)).rejects.toMatchObject(refusal);
  expect(await takeback.hasWorker()).toBe(false);

  const worker = await startWorker({ tools, taskQueue, allowUnencryptedSecrets: true }, { address, logger: silent });
  onTestFinished(() => worker.stop());
  expect((await (await takeback.start(steps())).wait()).status).toBe('completed');
});

test('with a key it starts, and a client that lacks the key sends nothing', async () => {
  const [namespace, taskQueue, encryptionKeys] = [await newNamespace(), unique('queue'), newKey('a')];
  const worker = await startWorker({ tools, taskQueue, encryptionKeys }, { address, namespace, logger: silent });
  onTestFinished(() => worker.stop());
  const keyed = await client({ namespace, taskQueue, encryptionKeys });
  expect((await (await keyed.start(steps())).wait()).status).toBe('completed');

  const plain = await client({ namespace, taskQueue });
  const error = { code: 'no-key', message: expect.stringContaining('Nothing was sent') };
  await expect(plain.start({ id: 'plan', steps: steps() })).rejects.toMatchObject(error);
  await expect(plain.open('chat')).rejects.toMatchObject(error);
  for (const id of ['plan', 'chat']) await expect(keyed.get(id).ledger()).rejects.toMatchObject({ code: 'not-found' });
  await until(async () => (await keyed.list()).length === 1);
  expect(leaks(await rawRecords(keyed.temporal))).toEqual([]);
});

test('the embedded server needs no key, and `takeback worker` on another says what to do', async () => {
  const project = new Project({ config: false });
  onTestFinished(() => project.remove());
  const tool = "{ name: 'pin.check', secrets: ['pin'], reversibility: 'read', run: () => 'ok' }";
  project.write('takeback.config.mjs', `export default { tools: [${tool}] };`);
  project.write('plan.json', JSON.stringify({ steps: steps() }));
  expect(await project.run(['run', 'plan.json'])).toMatchObject({ code: 0 });
  const { code, stderr } = await project.run(['worker'], { env: { TEMPORAL_ADDRESS: address } });
  expect(stderr).toContain('TAKEBACK_ENCRYPTION_KEYS');
  expect(code).toBeGreaterThan(0);
});
