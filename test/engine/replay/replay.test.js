// Sagas that are running when a worker is upgraded must replay, and stored ledgers must still open.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { createLogger } from 'takeback/worker';
import { test } from 'vitest';
import { workflowBundle } from '../../../dist/workers/bundle.js';
import { loadSdk } from '../../../dist/workers/runtime.js';
import { KEYS, loadAll, pathIn, releases } from '../../support/replay/fixtures.js';
import { expectScenariosToReplay, expectToReplay } from '../../support/replay/runs.js';
import { expectProjectToOpen } from '../../support/replay/stored-project.js';
import { expectMoreToOpen } from '../../support/replay/stored-v2.js';
import { expectToOpen } from '../../support/replay/stored.js';

test('each history replays, and holds the ledger that it was saved with', async () => {
  const logger = createLogger({ level: 'silent' });
  await loadSdk(logger);
  await expectToReplay(
    { runs: releases.flatMap((release) => loadAll(release, 'histories')) },
    { code: await workflowBundle(logger) },
  );
});

// Those of the other releases are in test/slow/replay/earlier.test.js.
test("each run of the latest release's scenarios replays, and holds its ledger", async () => {
  await expectScenariosToReplay(releases.at(-1));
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

test.each(releases)('the blobs, checkpoints, incident copies and project files of %s open', async (release) => {
  await expectToOpen(pathIn(release, 'plain'));
  await expectToOpen(pathIn(release, 'encrypted'), KEYS);
  if (release === 'v1') return;
  await expectMoreToOpen(pathIn(release, 'plain'));
  await expectMoreToOpen(pathIn(release, 'encrypted'), KEYS);
  await expectProjectToOpen(pathIn(release, 'project'));
});
