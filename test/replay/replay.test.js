// Sagas that are running when a worker is upgraded must replay, and stored ledgers must still open.
import { readdirSync, readFileSync } from 'node:fs';
import { defaultFailureConverter, defaultPayloadConverter } from '@temporalio/common';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { Worker } from '@temporalio/worker';
import { createLogger } from 'takeback/worker';
import { expect, test } from 'vitest';
import { RunLog } from '../../dist/history/run-log.js';
import { workflowBundle } from '../../dist/workers/bundle.js';
import { loadSdk } from '../../dist/workers/runtime.js';

const folder = new URL('../fixtures/histories/', import.meta.url);
const saved = readdirSync(folder).map((name) => [name, JSON.parse(readFileSync(new URL(name, folder), 'utf8'))]);
const converter = {
  payloadConverter: defaultPayloadConverter,
  failureConverter: defaultFailureConverter,
  payloadCodecs: [],
};

test.each(saved)('%s replays, and holds the ledger that it was saved with', async (_name, { run, history, ledger }) => {
  const logger = createLogger({ level: 'silent' });
  await loadSdk(logger);
  await Worker.runReplayHistory({ workflowBundle: { code: await workflowBundle(logger) } }, history, run.workflowId);

  const log = new RunLog(run, converter);
  for (const event of historyFromJSON(history).events) await log.add(event);
  expect(log.ledger).toEqual(ledger);
});
