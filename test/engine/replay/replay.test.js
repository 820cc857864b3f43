// Sagas that are running when a worker is upgraded must replay, and stored ledgers must still open.
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { defaultFailureConverter, defaultPayloadConverter } from '@temporalio/common';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { Worker } from '@temporalio/worker';
import { createLogger } from 'takeback/worker';
import { expect, test } from 'vitest';
import { RunLog } from '../../../dist/platform/history/run-log.js';
import { workflowBundle } from '../../../dist/workers/bundle.js';
import { loadSdk } from '../../../dist/workers/runtime.js';
import { KEYS, load, OWN_WORKFLOWS, pathIn, releases } from '../../support/replay/fixtures.js';
import { expectToReplay } from '../../support/replay/runs.js';
import { expectToOpen } from '../../support/replay/stored.js';

const saved = releases.flatMap((release) =>
  readdirSync(pathIn(release, 'histories')).map((name) => [`${release}/${name}`, load(release, 'histories', name)]),
);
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

const scenarios = releases.flatMap((release) =>
  readdirSync(pathIn(release, 'scenarios')).map((name) => [release, name]),
);

test.each(scenarios)('each run of %s/%s replays, and holds its ledger', async (release, name) => {
  await expectToReplay(load(release, 'scenarios', name));
});

test('v1 histories in which signals, Updates and results shared a workflow task replay', async () => {
  const histories = JSON.parse(
    gunzipSync(readFileSync(new URL('../../support/replay/races-v1.json.gz', import.meta.url))),
  );
  await expectToReplay({ runs: histories.map(({ workflowId, history }) => ({ run: { workflowId }, history })) });
});

test('v1 workflows with one saga inside another replay, each saga by itself', async () => {
  await expectToReplay(
    JSON.parse(gunzipSync(readFileSync(new URL('../../support/replay/nested-v1.json.gz', import.meta.url)))),
  );
});

test.each(releases)("a user's own workflow from %s replays", async (release) => {
  const { workflowId, history } = load(release, 'own-workflow.json');
  await expect(Worker.runReplayHistory({ workflowsPath: OWN_WORKFLOWS }, history, workflowId)).resolves.toBeUndefined();
});

test.each(releases)('the blobs, checkpoints and incident copies of %s open', async (release) => {
  await expectToOpen(pathIn(release, 'plain'));
  await expectToOpen(pathIn(release, 'encrypted'), KEYS);
});
