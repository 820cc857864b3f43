// Corners that few random cases reach. Every invariant is checked in each, as well as what it expects.
import { expect, test } from 'vitest';
import { tell } from './story.js';

const play = (...given) => tell('plan', ...given);
const fault = (kind, delay = 99) => [{ kind, delay }];
const choosing = (...names) => names.map((choose) => ({ kind: 'repair', choose }));
const states = ({ steps }) => steps.map(({ state }) => state);
const REFUSED = { callFaults: fault('refused') };
const UNDO = { kind: 'undo' };
const SLOW = fault('slow', 50);

test('a call is not resent under a key that its first request could outlive', async () => {
  const step = { idempotency: 'key', keyLifetime: 8000, timeout: 30_000, settleWithin: 0, lookup: true };
  const { ledger, world } = await play([{ ...step, callFaults: fault('late') }]);
  expect(ledger.status).toBe('completed');
  expect(world.targets.get('s0').calls).toBe(1);
});

test('an undo waits for an accepted resend, although a lookup has found the first request', async () => {
  const callFaults = [...fault('answer-lost'), ...fault('accepted')];
  const step = { idempotency: 'natural', lookup: true, settleWithin: 3000, flaw: 'postcondition', callFaults };
  const { ledger, world } = await play([step]);
  expect(ledger.steps[0].attempts).toMatchObject([{ outcome: 'unknown' }, { outcome: 'ok', accepted: true }]);
  expect([ledger.status, world.targets.get('s0').stands]).toEqual(['undone', false]);
});

test('an undo is resent only once its key will outlast the first request', async () => {
  const step = { idempotency: 'key', keyLifetime: 60_000, timeout: 30_000, settleWithin: 40_000 };
  const { ledger, world } = await play([{ ...step, undoFaults: fault('late') }, REFUSED]);
  expect(ledger.status).toBe('undone');
  expect(world.targets.get('s0').undos).toBe(1);
});

test('an undo with "to" does not cut short an unwind that is under way', async () => {
  const { ledger, world } = await play([{ undoFaults: SLOW }, REFUSED], {}, async (run) => {
    await run.reaches(0, 'undoing');
    expect(await run.send({ action: 'undo', to: 's1' })).toBe(true);
  });
  expect(ledger.status).toBe('undone');
  expect(world.targets.get('s0').stands).toBe(false);
});

test('past the point of no return, an undo with "to" still finishes the undo that has begun', async () => {
  const steps = [{ reversibility: 'irreversible', rule: 'waiver' }, { flaw: 'postcondition', undoFaults: SLOW }, {}];
  const { ledger } = await play(steps, {}, async (run) => {
    await run.reaches(1, 'undoing');
    expect(await run.send({ action: 'undo', to: 's2' })).toBe(true);
  });
  expect(states(ledger)).toEqual(['kept', 'undone', 'pending']);
});

test('force goes no further back than the "to" that it came with', async () => {
  const steps = [{ cell: 'x' }, { callFaults: SLOW }, {}];
  const { world, sim } = await play(steps, { repairs: choosing('kept') }, async (run) => {
    await run.reaches(1, 'submitted');
    run.world.edit('x');
    expect(await run.send({ action: 'undo', to: 's1', force: true })).toBe(true);
    expect(await run.send({ action: 'undo' })).toBe(true);
  });
  expect(sim.counts.has('stuck: conflict')).toBe(true);
  expect(world.cells.x.at(-1)).toBe('edit 1');
});

test('forcing an undo past its window does not overwrite an edit that nobody has seen', async () => {
  const afterwards = [{ kind: 'wait', n: 9 }, { kind: 'edit' }, UNDO];
  const script = { afterwards, repairs: choosing('undo', 'retry', 'undo') };
  const { sim, world } = await play([{ cell: 'x', undoWindow: 20_000 }], script);
  expect(sim.counts.has('repair: conflict, retry')).toBe(true);
  expect(world.cells.x).toEqual(['original', 's0', 'edit 1', 's0', 'original']);
});

test('an effect that a late undo of a later step can put back is listed as remaining', async () => {
  const steps = [{ cell: 'x' }, { cell: 'x', idempotency: 'natural', undoFaults: fault('late') }];
  const { ledger, world } = await play(steps, { afterwards: [UNDO] });
  expect(world.cells.x.at(-1)).toBe('s0');
  expect(ledger).toMatchObject({ status: 'partly-undone', remaining: [{ step: 's0', certain: false }] });
});

test('an effect that is put back by forcing the undo of a kept step is listed as remaining', async () => {
  const steps = [{ cell: 'x' }, { cell: 'x', undoFaults: fault('refused') }];
  const script = { afterwards: [UNDO, { ...UNDO, force: true }], repairs: choosing('kept', 'undo') };
  const { ledger, world } = await play(steps, script);
  expect(world.cells.x).toEqual(['original', 's0', 's1', 'original', 's0']);
  expect(ledger).toMatchObject({ status: 'partly-undone', remaining: [{ step: 's0', certain: false }] });
});

test('an undo waits for an unsettled undo of a later step on the same resource', async () => {
  const unsettled = { cell: 'x', settleWithin: 40_000, attempts: 1, undoFaults: fault('late') };
  // The fifth read is the one that would verify the undo.
  const readFaults = [...Array(4).fill({ kind: 'none' }), { kind: 'error' }];
  const steps = [{ cell: 'x' }, { ...unsettled, idempotency: 'key', readFaults }];
  const { world } = await play(steps, { afterwards: [UNDO], repairs: choosing('kept', 'undo') });
  expect(world.cells.x).toEqual(['original', 's0', 's1', 's0', 'original']);
});

test('a reset leaves an invalid saga invalid', async () => {
  const { ledger, sim } = await play([{}], { invalid: true, afterwards: [{ kind: 'reset' }] });
  expect(ledger.status).toBe('invalid');
  expect([sim.counts.has('fault: reset'), sim.counts.has('status: stuck')]).toEqual([true, false]);
});
