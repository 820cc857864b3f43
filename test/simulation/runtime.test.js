// What the in-memory runtime does in Temporal's place.
import { setTimeout as realSleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildCatalog } from '../../dist/contract/catalog/catalog.js';
import { WORKFLOWS } from '../../dist/contract/protocol/names.js';
import { MemoryRuntime } from '../../dist/testing/memory/index.js';
import { copyAsJson } from '../../dist/testing/memory/run.js';

function start(tool, options) {
  const runtime = new MemoryRuntime({ now: 0, ...options });
  const catalog = buildCatalog({ tools: [{ name: 'write', reversibility: 'compensable', undo() {}, ...tool }] });
  runtime.addWorker(catalog);
  const args = [{ steps: [{ tool: 'write' }] }, {}];
  runtime.start(WORKFLOWS.plan, { workflowId: 'saga', taskQueue: catalog.taskQueue, args });
  return { runtime, catalog, ledger: () => runtime.readLedger({ workflowId: 'saga' }) };
}

test('a payload is copied as JSON would copy it', () => {
  const values = fc.anything({ withDate: true, withMap: true, withNullPrototype: true, withSparseArray: true });
  const property = (value) => void expect(copyAsJson([value])).toStrictEqual(JSON.parse(JSON.stringify([value])));
  fc.assert(fc.property(values, property), { seed: 1, numRuns: 500 });
});

test('virtual time waits for real I/O', async () => {
  const { runtime, ledger } = start({ run: () => realSleep(20, 'done') }, { realIo: true });
  await runtime.clock.advanceTo(3_600_000);
  expect(ledger()).toMatchObject({ status: 'completed', steps: [{ result: 'done', attempts: [{ outcome: 'ok' }] }] });
});

test('a workflow task that is lost with its worker leaves nothing in history, and another worker does it again', async () => {
  const calls = [];
  const afterStep = (worker, step) => step === 'snapshot' && calls.length === 1 && worker.crash();
  const tool = { snapshot: async () => void calls.push('snapshot'), run: () => void calls.push('run') };
  const { runtime, catalog, ledger } = start(tool, { afterStep });
  await runtime.clock.advanceTo(60_000);
  expect([calls, ledger().revision]).toEqual([['snapshot'], 0]);
  runtime.addWorker(catalog);
  await runtime.clock.idle();
  expect([calls.filter((call) => call === 'run'), ledger().status]).toEqual([['run'], 'completed']);
});
