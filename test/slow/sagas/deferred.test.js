// Deferred steps on a server: with no worker, across runs, and after a terminate.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import proto from '@temporalio/proto';
import { connect } from 'takeback/client';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { ANN, bank, planOf } from '../../support/deferring-bank.js';
import { open, reaches, serve, unique, until } from '../../support/harness.js';
import { newNamespace } from '../../support/secrets/search.js';

const PAID = { result: { id: 'p1' } };
const waits = ({ steps }) => steps.some(({ attempts }) => attempts[0]?.deferred);

function folder() {
  const path = mkdtempSync(join(tmpdir(), 'takeback-deferred-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

async function client(options) {
  const { address, namespace } = inject('temporal');
  const takeback = await connect({ address, namespace, ...options });
  onTestFinished(() => takeback.disconnect());
  return takeback;
}

test('a completion is accepted with no worker, the next worker takes it, and no history holds the token', async () => {
  const { world, tools } = bank({ resources: [unique('account')] });
  const config = { tools, blobs: folder(), taskQueue: unique('queue') };
  const first = await open(config);
  const { id } = await first.takeback.start(planOf('pay', { note: { $from: 'pay.id' } }));
  await reaches(first.takeback.get(id), waits);
  await first.takeback.disconnect();

  const elsewhere = await client({ blobs: folder() });
  await expect(elsewhere.complete(world.token, PAID)).rejects.toMatchObject({ code: 'no-store' });
  const webhook = await client({ blobs: config.blobs });
  const result = { id: 'p1', callback: world.token };
  expect((await webhook.complete(world.token, { result })).status).toBe('accepted');
  expect((await webhook.complete(world.token, { result })).status).toBe('repeated');

  const { takeback, handle } = await serve(config);
  expect((await takeback.get(id).wait()).status).toBe('completed');
  expect(world.sent).toEqual(['pay', 'note p1']);
  const history = Buffer.from(
    proto.temporal.api.history.v1.History.encode(await handle(id).fetchHistory()).finish(),
  ).toString();
  expect(history).toContain('[redacted]');
  expect(history).not.toContain(world.token.slice(-22));
});

test('a step keeps its token and its lock across continue-as-new, with encryption', async () => {
  vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '20');
  vi.stubEnv('TAKEBACK_ENCRYPTION_KEYS', `k1:${randomBytes(32).toString('base64')}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const { world, tools } = bank({ resources: [unique('account')], lookup: () => null, timeout: '1s' });
  const { takeback, handle } = await serve({ tools, blobs: folder() }, { namespace: await newNamespace() });
  const saga = await takeback.start(planOf('pay'));
  await reaches(saga, waits);
  const { token } = world;
  const { runId } = await handle(saga.id).describe();
  const next = await takeback.start({ ...planOf('pay'), id: unique('next') });
  await until(async () => (await handle(saga.id).describe()).runId !== runId);
  expect(world.sent).toEqual(['pay']);
  await takeback.complete(token, PAID);
  expect((await saga.wait()).status).toBe('completed');
  await reaches(next, waits);
  await takeback.complete(world.token, PAID);
  expect([(await next.wait()).status, world.sent]).toEqual(['completed', ['pay', 'pay']]);
});

test('a terminated saga is undone with its completion, and notes a later one that differs', async () => {
  const { world, tools } = bank();
  const { takeback, ops, handle } = await serve({ tools, blobs: folder() });
  const saga = await takeback.start(planOf('pay'));
  await reaches(saga, waits);
  const { token } = world;
  await handle(saga.id).terminate('by mistake');
  expect((await takeback.complete(token, PAID)).status).toBe('accepted');
  await ops.undo(saga.id, ANN);
  expect([(await saga.wait()).status, world.sent]).toEqual(['undone', ['pay', 'recall p1']]);

  await expect(takeback.complete(token, { refused: 'returned' })).rejects.toMatchObject({ code: 'refused' });
  await until(async () => (await saga.ledger()).ignored.length > 0);
  expect(await saga.wait()).toMatchObject({ status: 'undone', ignored: [{ signal: 'completion' }] });
});
