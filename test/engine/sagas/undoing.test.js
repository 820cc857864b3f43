import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineTool, Unavailable, z } from 'takeback';
import { describe, expect, onTestFinished, test } from 'vitest';
import { states, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { unwindOn } from '../../support/sagas/unwind.js';
import { inMemory } from '../../support/in-memory.js';

const by = { by: 'Ana', reason: 'on call' };

const unwind = (...args) => unwindOn(inMemory, ...args);

describe('an undo', () => {
  test('that gets no answer is settled by verifyUndo', async () => {
    const contract = (provider) => ({ idempotency: 'none', verifyUndo: () => !provider.items.includes('b') });
    const { provider, ledger } = await unwind(contract, (provider) => provider.fail('remove b', 'lose'), {
      keys: false,
    });
    expect(ledger.steps.map(({ undo }) => undo?.verified)).toEqual([false, true, undefined]);
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
  });

  test('that gets no answer keeps the residue that verifyUndo reports', async () => {
    const contract = (provider) => ({
      idempotency: 'none',
      verifyUndo: () => !provider.items.includes('b') && { residue: 'a 30 cent fee' },
    });
    const { provider, ledger } = await unwind(contract, (provider) => provider.fail('remove b', 'lose'), {
      keys: false,
    });
    expect(ledger).toMatchObject({ status: 'partly-undone', remaining: [{ step: 'b', reason: 'a 30 cent fee' }] });
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
  });

  test('that is needless keeps the residue that verifyUndo reports', async () => {
    const { provider, ledger } = await unwind(() => ({
      snapshot: () => 'the same',
      settleWithin: 0,
      verifyUndo: () => ({ residue: 'a 30 cent fee' }),
    }));
    expect(ledger).toMatchObject({ status: 'partly-undone', remaining: [{ step: 'b', reason: 'a 30 cent fee' }] });
    expect(provider.record).toEqual(['add a', 'add b', 'remove a']);
  });

  test('is not passed over because the snapshot after the call lagged behind it', async () => {
    let reads = 0;
    const { provider, ledger } = await unwind((provider) => ({
      snapshot: () => provider.items.includes('b') && ++reads > 1,
    }));
    expect(ledger.steps[1]).toMatchObject({ before: false, after: false });
    expect([ledger.stuck?.cause, provider.items]).toEqual(['conflict', ['a', 'b']]);
  });

  test('that does nothing fails verification', async () => {
    const { provider, ledger } = await unwind((provider) => ({ undo() {}, snapshot: () => provider.items }));
    expect(ledger.stuck).toMatchObject({ cause: 'undo-failed', expected: ['a'], found: ['a', 'b'] });
    expect(provider.items).toEqual(['a', 'b']);
  });

  test('that is pending is watched, not sent again, and reports its residue', async () => {
    let looks = 0;
    const { provider, ledger } = await unwind(({ ask }) => ({
      undo: (context) => ask('remove', context).then(() => ({ residue: 'a 30 cent fee' })),
      verifyUndo: () => ++looks === 3 || Promise.reject(new Unavailable('refund pending')),
    }));
    expect(ledger).toMatchObject({ status: 'partly-undone', remaining: [{ step: 'b', reason: 'a 30 cent fee' }] });
    expect(ledger.steps[1].undo.checks.map(({ answer }) => answer)).toEqual(['pending', 'pending', 'found']);
    expect(provider.requests.filter(({ op, name }) => op === 'remove' && name === 'b')).toHaveLength(1);
  });

  test('past its window is not sent, unless forced', async () => {
    const { provider, saga, ledger, ops } = await unwind(() => ({ undoWindow: 1 }));
    expect(ledger.stuck.cause).toBe('undo-expired');
    expect(provider.items).toEqual(['a', 'b']);
    await ops.undo(saga.id, { force: true, ...by });
    expect((await saga.wait()).status).toBe('undone');
    expect(provider.items).toEqual([]);
  });

  test.each([
    ['approve', 'undone', []],
    ['reject', 'partly-undone', ['b']],
  ])('that needs approval waits at a gate: %s', async (answer, status, items) => {
    const { provider, saga, ledger, ops } = await unwind(() => ({ undoNeedsApproval: true }));
    expect(ledger.gates).toMatchObject([{ kind: 'undo', step: 'b' }]);
    expect(provider.items).toEqual(['a', 'b']);
    await ops[answer](saga.id, { gate: ledger.gates[0].code, ...by });
    expect((await saga.wait()).status).toBe(status);
    expect(provider.items).toEqual(items);
  });
});

describe("someone else's edit", () => {
  async function edited(edit) {
    const folder = mkdtempSync(join(tmpdir(), 'takeback-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const file = join(folder, 'price');
    writeFileSync(file, 'old');
    const write = defineTool({
      name: 'write',
      input: z.object({ name: z.string() }),
      reversibility: 'compensable',
      idempotency: 'natural',
      snapshot: () => readFileSync(file, 'utf8'),
      run: ({ args }) => writeFileSync(file, args.name),
      undo: ({ before }) => writeFileSync(file, before),
    });
    const { takeback, ops } = await inMemory({ tools: [write] });
    const saga = await takeback.start(plan('write:new'));
    await saga.wait();
    writeFileSync(file, edit);
    await ops.undo(saga.id, by);
    return { saga, ops, ledger: await saga.wait(), read: () => readFileSync(file, 'utf8') };
  }

  test('is a conflict, and is written over only by force', async () => {
    const { saga, ops, ledger, read } = await edited('theirs');
    expect(ledger.stuck).toMatchObject({ cause: 'conflict', expected: 'new', found: 'theirs' });
    await expect(ops.undo(saga.id, by)).rejects.toMatchObject({ code: 'refused' });
    expect(read()).toBe('theirs');
    await ops.undo(saga.id, { force: true, ...by });
    expect((await saga.wait()).steps[0].undo).toMatchObject({ verified: true, forced: true });
    expect(read()).toBe('old');
  });

  test('that restored the state is not counted as this undo, and stops nobody', async () => {
    const { ledger, read } = await edited('old');
    expect(ledger).toMatchObject({
      status: 'partly-undone',
      remaining: [{ certain: false }],
      steps: [{ state: 'kept', undo: { alreadyBack: true, attempts: [{ outcome: 'not-sent' }] } }],
    });
    expect(read()).toBe('old');
  });
});

describe('past the point of no return', () => {
  test.each([
    ['retry', {}, 'completed', ['confirmed', 'confirmed', 'confirmed', 'confirmed'], ['a', 'b', 'c', 'd']],
    ['resolve', { as: 'skipped' }, 'completed', ['confirmed', 'confirmed', 'skipped', 'confirmed'], ['a', 'b', 'd']],
    ['resolve', { as: 'kept' }, 'partly-undone', ['kept', 'kept', 'failed', 'pending'], ['a', 'b']],
    ['undo', {}, 'partly-undone', ['undone', 'kept', 'failed', 'pending'], ['b']],
  ])('a failure unwinds nothing until a person chooses: %s %o', async (action, options, status, expected, items) => {
    const provider = await startProvider();
    provider.fail('add c', 400);
    const tools = [provider.tool('add'), provider.tool('ship', { reversibility: 'irreversible' })];
    const { takeback, ops } = await inMemory({ tools, waivers: { shipping: 'ship' } });
    const saga = await takeback.start(plan('add:a', 'ship:b', 'add:c', 'add:d'));
    expect((await saga.wait()).stuck).toMatchObject({ cause: 'past-point-of-no-return', step: 'c' });
    expect(provider.record).toEqual(['add a', 'add b']);

    await ops[action](saga.id, { ...options, ...by });
    const ledger = await saga.wait();
    expect([ledger.status, states(ledger)]).toEqual([status, expected]);
    expect(provider.items).toEqual(items);
    await until(async () => (await takeback.list({ status })).some(({ id }) => id === saga.id));
  });
});
