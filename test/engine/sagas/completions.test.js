import { readdirSync, rmSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { deferred, redactLedger } from 'takeback';
import { describe, expect, onTestFinished, test } from 'vitest';
import { linkOf } from '../../../dist/client/takeback.js';
import { collect } from '../../../dist/platform/blobs/collect.js';
import { memoryBlobStore } from '../../../dist/testing/memory/store.js';
import { ANN, bank, planOf, started } from '../../support/deferring-bank.js';

const PAID = { result: { id: 'p1' } };
const refusedWith = (text) => ({ code: 'refused', message: expect.stringContaining(text) });

async function stuck(fields) {
  const rig = await started(bank(fields));
  await rig.takeback.advance('3h');
  return rig;
}

async function folder() {
  const path = await mkdtemp(join(tmpdir(), 'takeback-completions-'));
  onTestFinished(() => rm(path, { recursive: true, force: true }));
  return path;
}

/** A store whose reads fail while `down` is set. */
function flakyStore() {
  const store = memoryBlobStore(Date.now);
  const flaky = { ...store, down: false };
  flaky.list = (name) => {
    if (flaky.down) throw new Error('disk failed');
    return store.list(name);
  };
  return flaky;
}

describe('a second completion', () => {
  test('with the same answer changes nothing, before and after the saga has ended', async () => {
    const { takeback, world, saga } = await started(bank());
    const statuses = [(await takeback.complete(world.token, PAID)).status];
    statuses.push((await takeback.complete(world.token, PAID)).status);
    const ledger = await saga.wait();
    statuses.push((await takeback.complete(world.token, PAID)).status);
    expect(statuses).toEqual(['accepted', 'repeated', 'repeated']);
    expect(await saga.ledger()).toEqual(ledger);
  });

  test.each([{ result: { id: 'p2' } }, { refused: 'returned' }])('%o is refused, and noted once', async (second) => {
    const { takeback, world, saga, step } = await started(bank());
    await takeback.complete(world.token, PAID);
    await saga.wait();
    for (let tries = 0; tries < 2; tries++) {
      await expect(takeback.complete(world.token, second)).rejects.toMatchObject(refusedWith('a different answer'));
      await takeback.advance(100);
    }
    expect((await saga.ledger()).ignored).toMatchObject([{ signal: 'completion', data: 'pay' }]);
    expect((await step()).result).toEqual(PAID.result);
  });

  test('that says "paid" after a refusal leaves the payment in `remaining`', async () => {
    const { takeback, world, saga } = await started(bank());
    await takeback.complete(world.token, { refused: 'no' });
    await saga.wait();
    await expect(takeback.complete(world.token, PAID)).rejects.toMatchObject({ code: 'refused' });
    await takeback.advance(100);
    expect(await saga.ledger()).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
  });

  test('that differs and comes at the same moment leaves the outcome to a person', async () => {
    const { takeback, world, saga } = await started(bank());
    const both = await Promise.allSettled(
      [PAID, { refused: 'no' }].map((each) => takeback.complete(world.token, each)),
    );
    expect(both.map(({ reason }) => reason?.code)).toEqual(['refused', 'refused']);
    await takeback.advance('3h');
    expect((await saga.ledger()).stuck.discrepancy).toContain('two different answers');
  });
});

describe('after a person has resolved the step', () => {
  test('a completion that says the opposite is refused, and remains until they correct it', async () => {
    const { takeback, ops, world, saga } = await stuck();
    await ops.resolve(saga.id, { as: 'not-happened', ...ANN });
    expect((await saga.wait()).status).toBe('undone');
    await expect(takeback.complete(world.token, PAID)).rejects.toMatchObject(refusedWith('did not happen'));
    await takeback.advance(100);
    expect(await saga.ledger()).toMatchObject({
      status: 'partly-undone',
      remaining: [{ step: 'pay', certain: false, reason: expect.stringContaining('a completion says') }],
    });
    await ops.resolve(saga.id, { step: 'pay', as: 'happened', corrects: 'not-happened', ...PAID, ...ANN });
    expect((await saga.wait()).remaining).toMatchObject([{ step: 'pay', certain: true }]);
    await ops.undo(saga.id, ANN);
    expect(await saga.wait()).toMatchObject({ status: 'undone', remaining: [] });
    expect(world.sent).toEqual(['pay', 'recall p1']);
  });

  test('so is one in a live saga, open or closed', async () => {
    for (const closed of [false, true]) {
      const { takeback, ops, world } = await started(bank(), planOf({ note: 'a' }));
      const live = await takeback.open('chat');
      live.call('pay', {}, { id: 'c1' }).catch(() => undefined);
      await takeback.advance('3h');
      await ops.resolve('chat', { as: 'not-happened', ...ANN });
      if (closed) await live.close();
      await expect(takeback.complete(world.token, PAID)).rejects.toMatchObject({ code: 'refused' });
      await takeback.advance(100);
      expect((await live.ledger()).remaining).toMatchObject([{ step: 'step-1', certain: false }]);
    }
  });

  test('one with the same result is a repeat, and one with another result is refused', async () => {
    for (const [id, outcome] of [
      ['p1', { status: 'repeated' }],
      ['typo', { code: 'refused' }],
    ]) {
      const { takeback, ops, world, saga } = await stuck();
      await ops.resolve(saga.id, { as: 'happened', result: { id }, ...ANN });
      expect(await takeback.complete(world.token, PAID).catch((error) => error)).toMatchObject(outcome);
    }
  });

  test('with no result, the undo is not sent blind', async () => {
    const { ops, world, saga } = await stuck();
    await ops.resolve(saga.id, { as: 'happened', ...ANN });
    await saga.wait();
    await ops.undo(saga.id, ANN);
    expect([(await saga.wait()).status, world.sent]).toEqual(['stuck', ['pay']]);
  });
});

test.each(['1h', '3h'])('a saga that was terminated after %s uses its completion when it is undone', async (time) => {
  const { takeback, ops, world, saga } = await started(bank());
  await takeback.advance(time);
  await linkOf(takeback).backend.terminate({ workflowId: saga.id }, 'by mistake');
  expect((await takeback.complete(world.token, PAID)).status).toBe('accepted');
  expect(await saga.ledger()).toMatchObject({ status: 'abandoned', remaining: [{ certain: false }] });
  await ops.undo(saga.id, ANN);
  await takeback.advance('1s');
  expect([(await saga.ledger()).status, world.sent]).toEqual(['undone', ['pay', 'recall p1']]);
});

describe('a token', () => {
  test('that is wrong in any part is unknown, is not echoed, and changes nothing', async () => {
    const { takeback, world, saga } = await started(bank(), planOf('pay'));
    const other = await started(bank());
    await takeback.advance('1m');
    const before = await saga.ledger();
    const [prefix, key, id, proof] = world.token.split('.');
    const wrong = [
      '',
      key,
      world.token.slice(0, -1),
      `${world.token} `,
      other.world.token,
      [prefix, `${key}_undo`, id, proof].join('.'),
      [prefix, key, 'b3RoZXI', proof].join('.'),
      [prefix, key, id, 'A'.repeat(22)].join('.'),
    ];
    for (const token of wrong)
      await expect(takeback.complete(token, PAID)).rejects.toMatchObject({
        code: 'not-found',
        message: expect.not.stringContaining(key),
      });
    expect(await saga.ledger()).toEqual(before);
  });

  test('cannot be replaced by a signal', async () => {
    const { takeback, saga, step } = await started(bank());
    const { key } = await step();
    for (const happened of [true, false]) {
      await linkOf(takeback).backend.signal(saga.id, 'takeback:late-answer', { key, happened });
      await takeback.advance('1m');
    }
    expect(await step()).toMatchObject({ state: 'submitted', attempts: [{ outcome: 'unknown' }] });
  });

  test('is in no ledger and no log, however the provider echoes it', async () => {
    const lines = [];
    const logger = pino({ level: 'trace' }, { write: (line) => lines.push(line) });
    const rig = bank({ idempotency: 'key', secrets: ['iban'] }, (world, take) => {
      const url = () => world.token && `https://example.com/completions/${world.token}`;
      return {
        snapshot: () => ({ callback: world.sent.length > 1 ? url() : null }),
        run(context) {
          take('pay', context);
          context.log.info({ url: url(), basic: btoa(url()) }, url());
          context.record({ requestId: url() });
          if (world.sent.length === 1) throw new Error(`502 from ${encodeURIComponent(url())}`);
          context.wrote({ callback: url() });
          return deferred({ within: '2h', handle: { url: url() } });
        },
        describeResult: ({ result }) => `Paid ${result.iban}, and told ${url()}`,
        undo: () => Promise.reject(new Error(`cannot recall ${url()}`)),
      };
    });
    const { takeback, ops, world, saga, step } = await started(rig, planOf('pay'), { logger });
    await takeback.advance('1m');
    await takeback.complete(world.token, { result: { iban: 'DE02120300000000', callback: `/c/${world.token}` } });
    await saga.wait();
    expect(await step()).toMatchObject({ result: { callback: '/c/[redacted]' }, after: {} });
    await ops.undo(saga.id, ANN);
    const ledger = await saga.wait();
    expect(JSON.stringify([ledger, lines])).not.toContain(world.token.slice(-22));
    expect(JSON.stringify([redactLedger(ledger), lines])).not.toContain('DE02120300000000');
    expect(lines.join()).toContain('completions/[redacted]');
  });

  test('is not shown to an agent by another tool that reads it back', async () => {
    const rig = bank();
    rig.tools.push({ name: 'list', reversibility: 'read', run: () => [{ callback: rig.world.token }] });
    const { takeback } = await started(rig);
    const live = await takeback.open('chat');
    expect((await live.call('list', {}, { id: 'c1' })).result).toEqual([{ callback: '[redacted]' }]);
  });
});

test.each([
  undefined,
  {},
  'paid',
  { refused: ' ' },
  { refused: 1 },
  { ...PAID, refused: 'no' },
  { result: 1n },
  { ...PAID, ok: 1 },
])('the completion %o is a usage error, and a good one still counts', async (given) => {
  const { takeback, world } = await started(bank());
  await expect(takeback.complete(world.token, given)).rejects.toMatchObject({ code: 'usage' });
  expect((await takeback.complete(world.token, PAID)).status).toBe('accepted');
});

describe('the blob store', () => {
  test('that is down stops only the tools that use a token, with nothing sent', async () => {
    const blobs = Object.assign(flakyStore(), { down: true });
    const { takeback, world } = await started(bank(), planOf({ note: 'a' }, 'pay'), { blobs });
    expect(world.sent).toEqual(['note a']);
    blobs.down = false;
    await takeback.advance('10s');
    expect(world.sent).toEqual(['note a', 'pay']);
    expect((await takeback.complete(world.token, PAID)).status).toBe('accepted');
  });

  test('that is down refuses a completion, and only delays one that it has accepted', async () => {
    const blobs = flakyStore();
    const { takeback, world, saga } = await started(bank(), planOf('pay'), { blobs });
    await takeback.advance('1h');
    blobs.down = true;
    await expect(takeback.complete(world.token, PAID)).rejects.toMatchObject({ code: 'no-store' });
    blobs.down = false;
    const { backend } = linkOf(takeback);
    const { signal } = backend;
    backend.signal = (...args) => ((blobs.down = true), signal(...args));
    await takeback.complete(world.token, PAID);
    await takeback.advance('3s');
    expect((await saga.ledger()).status).toBe('running');
    blobs.down = false;
    await takeback.advance('10s');
    expect((await saga.ledger()).status).toBe('completed');
  });

  test('gets its secret back from a worker that hands out a token', async () => {
    const blobs = await folder();
    const { takeback, world, saga } = await started(bank(), planOf({ note: 'a' }), { blobs });
    await saga.wait();
    rmSync(join(blobs, 'tokens'), { recursive: true });
    await takeback.start(planOf('pay'));
    await takeback.advance('1m');
    expect((await takeback.complete(world.token, PAID)).status).toBe('accepted');
  });

  test('keeps a completion for as long as its saga, and the secret for good', async () => {
    const blobs = await folder();
    const { takeback, world } = await started(bank(), planOf('pay'), { blobs });
    await takeback.complete(world.token, PAID);
    const { backend } = linkOf(takeback);
    const [{ store }, { id: namespaceId }] = [await linkOf(takeback).blobs(), await backend.namespace()];
    const filesAfter = async (needed) => {
      await collect(store, { namespaceId, of: async () => () => needed }, { grace: -60_000 });
      const files = readdirSync(blobs, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
      return files.map(({ parentPath }) => parentPath.slice(blobs.length + 1).split('/')[0]).filter((name) => name);
    };
    expect((await filesAfter(true)).sort()).toEqual(['answers', 'content', 'pins', 'tokens']);
    expect(await filesAfter(false)).toEqual(['tokens']);
  });
});
