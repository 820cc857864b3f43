import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { connect, dataConverter } from 'takeback/client';
import { operator } from 'takeback/operator';
import { startWorker, takebackWorkerOptions } from 'takeback/worker';
import { beforeEach, expect, inject, onTestFinished, test } from 'vitest';
import { messageIn } from '../../../dist/platform/history/run-log.js';
import { openPage, withoutBrowser } from '../../support/browser.js';
import { reaches, silent, unique, until } from '../../support/harness.js';
import { canary, filesIn, leaks, newKey, newNamespace, rawRecords, textOf } from '../../support/secrets/search.js';
import { mailOfToken, vault } from '../../support/secrets/vault.js';

const [a, b] = [newKey('a'), newKey('b')];
let world, config, server;

beforeEach(async () => {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-sealed-'));
  world = vault(join(folder, 'world.json'));
  config = { tools: world.tools, blobs: join(folder, 'blobs'), taskQueue: unique('queue') };
  server = { address: inject('temporal').address, namespace: await newNamespace() };
  return () => rmSync(folder, { recursive: true });
});

async function client(encryptionKeys) {
  const takeback = await connect({ ...server, blobs: config.blobs, taskQueue: config.taskQueue, encryptionKeys });
  onTestFinished(() => takeback.disconnect());
  return takeback;
}

async function worker(encryptionKeys, queues) {
  const running = await startWorker(config, { ...server, encryptionKeys, queues, logger: silent });
  onTestFinished(() => running.stop());
  return running;
}

test('history, visibility and blobs hold nothing readable, and a new key takes over a waiting saga', async () => {
  const first = await worker(a);
  const takeback = await client(a);
  // None of these is a secret field, so only encryption hides them.
  const [user, note] = [canary(), canary().repeat(2000)];
  const steps = [{ tool: 'user.password', args: { user, password: 'long enough', note } }, ...mailOfToken(note)];
  const { id } = await takeback.start({ goal: canary(), steps }, { agent: 'bot', user: canary() });
  const [gate] = (await takeback.get(id).wait()).gates;
  await expect(operator(takeback).approve(id, { gate: 'ABCDEF', by: 'Bo' })).rejects.toThrow(/no gate ABCDEF/);
  await first.stop();

  // With no worker.
  expect((await takeback.value((await takeback.get(id).ledger()).steps[0].args)).user).toBe(user);
  await until(async () => (await operator(takeback).inbox({ agent: 'bot' })).length === 1);
  for (const [keys, has] of [
    [undefined, 'no keys'],
    [b, 'only "b"'],
  ]) {
    const other = await client(keys);
    const error = { code: 'no-key', message: expect.stringContaining(`the key "a", and this process has ${has}`) };
    await expect(other.get(id).ledger()).rejects.toMatchObject(error);
    await expect(other.list()).rejects.toMatchObject(error);
    await expect(operator(other).approve(id, { gate: gate.code, by: 'Bo' })).rejects.toMatchObject(error);
  }

  await worker(`${b},${a}`);
  const rotated = await client(`${b},${a}`);
  await operator(rotated).approve(id, { gate: gate.code, by: 'Bo', reason: canary() });
  expect((await rotated.get(id).wait()).status).toBe('completed');
  expect(world.read().mail).toEqual([`Use ${world.read().tokens[0]} soon`]);
  await operator(rotated).undo(id, { by: 'Bo', force: true });
  expect((await rotated.get(id).wait()).status).toBe('partly-undone');
  expect(world.read()).toMatchObject({ tokens: [] });
  expect(world.read().passwords).toEqual({});

  const raw = await until(async () => {
    const records = await rawRecords(rotated.temporal);
    return textOf(records.rows).includes('partly-undone') && records;
  });
  expect(leaks([raw, filesIn(config.blobs)])).toEqual([]);
  expect(filesIn(join(config.blobs, 'content')).length).toBeGreaterThan(2);
  for (const readable of [id, 'bot', 'mail.send', 'encryption-key-id a', 'encryption-key-id b'])
    expect(textOf(raw)).toContain(readable);
});

test('the message and the stack of a failure are encrypted, in a workflow and in an activity', async () => {
  await worker(a);
  const takeback = await client(a);
  const { workflow, options } = takeback.temporal;
  const word = canary();
  const live = workflow.getHandle((await takeback.open('chat')).id);
  const refused = await live.executeUpdate('command', { args: [word] }).catch((error) => error.cause);
  expect(refused).toMatchObject({
    message: expect.stringContaining(word),
    failure: { encodedAttributes: expect.anything() },
  });

  // The activity that loads this one's ledger fails, and names what it could not find.
  const args = [{ from: { workflowId: word } }];
  const orphan = await workflow.start('takebackResume', { workflowId: 'orphan', taskQueue: config.taskQueue, args });
  const failure = await until(async () => (await orphan.describe()).raw.pendingActivities[0]?.lastFailure);
  expect(failure).toMatchObject({ message: 'Encoded failure', stackTrace: '' });
  expect(await messageIn(failure, options.loadedDataConverter)).toContain(word);
  expect(leaks([failure, await rawRecords(takeback.temporal)])).toEqual([]);
});

test('a worker with the wrong key says so, and the saga goes on under one with the right key', async () => {
  const wrong = await worker(b);
  const takeback = await client(a);
  const saga = await takeback.start([{ tool: 'token.mint' }]);
  const error = { code: 'no-key', message: expect.stringMatching(/its worker cannot read it.*has only "b"/) };
  await expect(saga.wait()).rejects.toMatchObject(error);
  expect(await saga.ledger()).toMatchObject({ status: 'running', steps: [] });
  await wrong.stop();

  await worker(a);
  const { status } = await until(async () => saga.wait().catch(() => undefined));
  expect([status, world.read().tokens.length]).toEqual(['completed', 1]);
});

test("an undo that a tool's worker cannot read is recorded as not sent, and can be retried", async () => {
  const queue = unique('vault');
  config.tools = [{ ...world.tools[1], queue, retry: { attempts: 1 } }];
  await worker(a, [config.taskQueue]);
  const right = await worker(a, [queue]);
  const takeback = await client(a);
  const saga = await takeback.start([{ tool: 'token.mint' }]);
  await saga.wait();
  await right.stop();

  const wrong = await worker(b, [queue]);
  await operator(takeback).undo(saga.id, { by: 'Bo' });
  const { stuck, steps } = await saga.wait();
  expect(stuck).toMatchObject({ cause: 'undo-failed', discrepancy: expect.stringContaining('the key "a"') });
  expect(steps[0].undo.attempts).toMatchObject([{ outcome: 'not-sent' }]);
  expect(world.read().tokens).toHaveLength(1);
  await wrong.stop();

  await worker(a, [queue]);
  await operator(takeback).retry(saga.id, { by: 'Bo' });
  expect([(await saga.wait()).status, world.read().tokens]).toEqual(['undone', []]);
});

test('who disabled and enabled an agent, and why, is encrypted too', async () => {
  const takeback = await client(a);
  const decision = { by: canary(), reason: canary() };
  await operator(takeback).disable({ agent: 'bot' }, decision);
  expect(await operator(takeback).enable({ agent: 'bot' }, decision)).toMatchObject(decision);
  const history = await takeback.temporal.workflow.getHandle('takeback-switch/agent/bot').fetchHistory();
  expect(history.events.at(-1).workflowExecutionTerminatedEventAttributes.reason).toBe('enabled');
  expect(leaks(history)).toEqual([]);
});

test('a worker that would ignore the keys of its config does not start', async () => {
  const options = { client: (await client()).temporal, taskQueue: config.taskQueue, logger: silent };
  await expect(takebackWorkerOptions({ ...config, encryptionKeys: a }, options)).rejects.toThrow(/does not have them/);
  const keyed = new Client({
    ...options.client.options,
    connection: options.client.connection,
    dataConverter: dataConverter(a),
  });
  const given = await takebackWorkerOptions({ ...config, encryptionKeys: a }, { ...options, client: keyed });
  expect(given.dataConverter).toBe(keyed.options.dataConverter);
});

test.skipIf(withoutBrowser('the Temporal UI with encryption'))(
  'the Temporal UI shows nothing of the call, and still lists and sends its signals',
  { timeout: 120_000 },
  async () => {
    await worker(a);
    const text = canary();
    const saga = await (await client(a)).start({ goal: text, steps: [{ tool: 'mail.send', args: { text } }] });
    const [{ code }] = (await saga.wait()).gates;
    const { page, close } = await openPage();
    onTestFinished(close);
    const answers = [];
    page.on(
      'response',
      (response) => response.url().includes('/api/') && answers.push(response.text().catch(() => '')),
    );
    await page.goto(`${inject('temporal').uiUrl}/namespaces/${server.namespace}/workflows/${saga.id}`);

    await page.getByRole('button', { name: 'More Actions' }).click();
    await page.locator('[data-testid=signal-button]:visible').click();
    const dialog = page.locator('dialog[open]');
    await dialog.getByTestId('signal-select-button').click();
    await dialog.getByRole('option', { name: `approve mail.send (${code})` }).click();
    await dialog.locator('.cm-content').fill('{"by": "Ana"}');
    await dialog.locator('.cm-content').blur();
    await dialog.getByTestId('confirm-modal-button').click();

    const ledger = await reaches(saga, ({ endedAt }) => endedAt);
    expect(ledger).toMatchObject({ status: 'completed', decisions: [{ by: 'Ana', via: 'signal' }] });
    expect(world.read().mail).toEqual([text]);
    await page.close();
    const payloads = [...(await Promise.all(answers)).join().matchAll(/"data": ?"([^"]+)"/g)].map(([, data]) =>
      Buffer.from(data, 'base64'),
    );
    expect(textOf(payloads)).toContain('This saga is encrypted');
    expect(leaks(payloads)).toEqual([]);
  },
);
