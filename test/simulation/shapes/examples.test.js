// Where two kinds of provider meet. The search found each of these, and the judge watches them as it does any saga.
import { expect, test } from 'vitest';
import { tell } from '../story.js';

const lost = { kind: 'answer-lost', delay: 99 };
const job = { time: 'prompt', delay: 50, news: 'once' };
const ELSEWHERE = { via: 'activity', absences: [], idempotency: 'natural' };
const BATCH = { shape: 'batch', via: 'deferred', resumable: true, pause: 0, within: 60_000, jobs: [job] };

test('a batch that is refused halfway is not called untouched while its lookup is unavailable', async () => {
  const readFaults = [{ kind: 'unavailable' }];
  const batch = { ...BATCH, lookup: true, defers: ['run'], halts: { run: [1], undo: [] }, readFaults };
  const { ledger, saga } = await tell('plan', [batch]);
  expect(ledger).toMatchObject({ status: 'completed', decisions: [] });
  expect([...saga.targets[0].rows]).toEqual([1, 2, 3]);
});

test('an undo that is refused after it removed the only row has been done', async () => {
  const halts = { run: [1], undo: [1] };
  const batch = { ...BATCH, verifyUndo: true, defers: ['undo'], halts, onUnknown: 'undo', settleWithin: 1000 };
  const { ledger, standing } = await tell('plan', [batch]);
  expect(ledger).toMatchObject({ steps: [{ state: 'undone' }], decisions: [] });
  expect(standing).toEqual([]);
});

test('a slow activity that never answers, and whose intended state is there, needs no person', async () => {
  const upsert = { ...ELSEWHERE, shape: 'upsert', cell: 'x', timeout: 120_000, callFaults: [lost] };
  const { ledger, standing } = await tell('plan', [upsert]);
  expect(ledger).toMatchObject({ status: 'completed', decisions: [] });
  expect(standing).toEqual(['s0']);
});

test('"already done" in the record of a resent activity is a success', async () => {
  const once = { ...ELSEWHERE, shape: 'already-done', attempts: 2, tellsResult: true, callFaults: [lost] };
  const { ledger, standing } = await tell('plan', [once], {}, async ({ sim }) => {
    let started = 0;
    sim.onStep = (worker, step) => step === 'start activity' && ++started === 2 && sim.crash(worker, 1);
  });
  expect(ledger).toMatchObject({ status: 'completed', decisions: [] });
  expect(ledger.steps[0].attempts.at(-1)).toMatchObject({ outcome: 'ok', late: true });
  expect(standing).toEqual(['s0']);
});

test('a lookup that is unavailable at the deadline of a deferred call is asked again', async () => {
  const jobs = [{ ...job, news: 'lost' }];
  const readFaults = [{ kind: 'unavailable' }];
  const call = { shape: 'deferred', via: 'deferred', defers: ['run'], within: 500, jobs, lookup: true, readFaults };
  const { ledger, standing } = await tell('plan', [call]);
  expect(ledger).toMatchObject({ status: 'completed', decisions: [] });
  expect(standing).toEqual(['s0']);
});

test('a stored refusal is not taken for the answer to a later request under the same key', async () => {
  const jobs = [{ ...job, refused: true, news: 'late', delay: 10 }, job];
  const call = { shape: 'deferred', via: 'deferred', defers: ['run'], within: 5000, jobs, cell: 'x' };
  const steps = [{ ...call, idempotency: 'natural', callFaults: [{ kind: 'answer-lost', delay: 1 }] }];
  const { ledger, standing } = await tell(
    'plan',
    steps,
    { repairs: [{ kind: 'repair', choose: 'happened' }] },
    async ({ sim, world }) => {
      // The resend then finds a change and is not sent, so the refusal is not the step's last answer.
      await sim.sleep(50);
      world.edit('x');
      await sim.sleep(2000);
    },
  );
  expect(ledger.steps[0].attempts.map(({ outcome }) => outcome)).toEqual(['refused', 'not-sent', 'unknown']);
  expect(ledger.steps[0].state).toBe('confirmed');
  expect(standing).toEqual(['s0']);
});

test("a frozen worker's activity that finds its resend's work needs no person", async () => {
  const callFaults = [{ kind: 'answer-lost', delay: 99 }];
  const once = { shape: 'already-done', via: 'activity', idempotency: 'natural', timeout: 120_000, attempts: 2 };
  const { ledger, standing } = await tell(
    'plan',
    [{ ...once, locks: true, tellsResult: true, absences: [9000], callFaults }],
    {},
    async (run) => {
      const { sim } = run;
      // The first attempt starts its activity only after its resend has.
      sim.onStep = (worker, step) => {
        if (step !== 'lock ask') return;
        sim.onStep = undefined;
        worker.freeze(12_000);
        sim.workers.add(sim.runtime.addWorker(sim.catalog));
      };
    },
  );
  expect([ledger.status, standing]).toEqual(['completed', ['s0']]);
});

test('a late "already done" is not taken for someone else\'s undo while a resend has no answer', async () => {
  const undoFaults = [{ kind: 'answer-lost', delay: 1 }];
  const once = { shape: 'already-done', idempotency: 'natural', snapshot: 'plain', attempts: 3, undoFaults };
  const { ledger } = await tell('plan', [once], {}, async (run) => {
    const { sim } = run;
    await run.rest();
    // The first attempt is sent only after its resend has landed.
    sim.onStep = (worker, step) => {
      if (step !== 'mark sending') return;
      sim.onStep = undefined;
      worker.freeze(6000);
      sim.workers.add(sim.runtime.addWorker(sim.catalog));
    };
    await run.command({ action: 'undo' });
  });
  expect(ledger).toMatchObject({ status: 'undone', remaining: [] });
  expect(ledger.steps[0].undo.attempts[0]).toMatchObject({
    late: true,
    message: expect.stringContaining('by another attempt or by someone else'),
  });
});

test('the polls of a resend that no worker takes do not use up the reads that settle the first request', async () => {
  const away = { ...ELSEWHERE, shape: 'activity', idempotency: 'key', timeout: 120_000, attempts: 2 };
  const { ledger, standing } = await tell(
    'plan',
    [{ ...away, absences: [0, 70_000] }],
    { oldFormat: true },
    ({ sim }) => {
      sim.onStep = (worker, step) => {
        if (step !== 'start activity') return;
        sim.onStep = undefined;
        sim.crash(worker, 1);
      };
    },
  );
  expect(ledger).toMatchObject({ status: 'completed', decisions: [] });
  expect(standing).toEqual(['s0']);
});

test('after a terminate, an undo reads a stored completion also of a step before its range', async () => {
  const call = {
    shape: 'deferred',
    via: 'deferred',
    defers: ['run'],
    within: 60_000,
    jobs: [{ ...job, time: 'slow' }],
  };
  await tell('live', [{ ...call, callFaults: [{ kind: 'answer-lost', delay: 1 }] }, {}], {}, async (run) => {
    await run.call(2);
    await run.act({ kind: 'terminate' });
    await run.sim.sleep(60_000);
    await run.command({ action: 'undo', to: 'step-2' });
    expect(run.ledger).toMatchObject({ status: 'partly-undone', steps: [{ state: 'confirmed' }, { state: 'undone' }] });
    expect(run.standing).toEqual(['step-1']);
  });
});
