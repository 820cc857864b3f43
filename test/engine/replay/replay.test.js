// Sagas that are running when a worker is upgraded must replay, and stored ledgers must still open.
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { Worker } from '@temporalio/worker';
import { createLogger } from 'takeback/worker';
import { expect, test } from 'vitest';
import { groupBy } from '../../../dist/contract/common/group-by.js';
import { workflowBundle } from '../../../dist/workers/bundle.js';
import { loadSdk } from '../../../dist/workers/runtime.js';
import { KEYS, load, OWN_WORKFLOWS, pathIn, releases } from '../../support/replay/fixtures.js';
import { expectToReplay } from '../../support/replay/runs.js';
import { expectProjectToOpen } from '../../support/replay/stored-project.js';
import { expectMoreToOpen } from '../../support/replay/stored-v2.js';
import { expectToOpen } from '../../support/replay/stored.js';

/** The files of this folder in every release. A worker is slow to start, so one replays them all. */
const allIn = (folder) =>
  releases.flatMap((release) =>
    readdirSync(pathIn(release, folder)).map((file) => ({
      name: `${release}/${file}`,
      ...load(release, folder, file),
    })),
  );

test('each history replays, and holds the ledger that it was saved with', async () => {
  const logger = createLogger({ level: 'silent' });
  await loadSdk(logger);
  await expectToReplay({ runs: allIn('histories') }, { code: await workflowBundle(logger) });
});

test('each run of a scenario replays, and holds its ledger', async () => {
  const byWorker = groupBy(allIn('scenarios'), ({ encrypted, taskQueue }) => `${encrypted} ${taskQueue}`);
  expect(byWorker.size).toBeGreaterThan(1);
  for (const group of byWorker.values()) {
    const runs = group.flatMap(({ name, runs }) => runs.map((run, at) => ({ ...run, name: `${name}, run ${at + 1}` })));
    await expectToReplay({ ...group[0], runs });
  }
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

test("a user's own workflow from each release replays", async () => {
  const histories = releases.map((release) => load(release, 'own-workflow.json'));
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowsPath: OWN_WORKFLOWS }, histories))
    errors.push(error);
  expect(errors).toEqual(releases.map(() => undefined));
});

test.each(releases)('the blobs, checkpoints, incident copies and project files of %s open', async (release) => {
  await expectToOpen(pathIn(release, 'plain'));
  await expectToOpen(pathIn(release, 'encrypted'), KEYS);
  if (release === 'v1') return;
  await expectMoreToOpen(pathIn(release, 'plain'));
  await expectMoreToOpen(pathIn(release, 'encrypted'), KEYS);
  await expectProjectToOpen(pathIn(release, 'project'));
});
