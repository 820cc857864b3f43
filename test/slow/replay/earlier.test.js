// The stored histories that `npm test` has no time for. The others are in test/engine/replay.
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { loadSdk } from '../../../dist/workers/runtime.js';
import { silent } from '../../support/harness.js';
import { load, OWN_WORKFLOWS, releases } from '../../support/replay/fixtures.js';
import { expectScenariosToReplay } from '../../support/replay/runs.js';

test.each(releases.slice(0, -1))('each run of the scenarios of %s replays, and holds its ledger', async (release) => {
  await expectScenariosToReplay(release);
});

test("a user's own workflow from each release replays", async () => {
  await loadSdk(silent);
  const histories = releases.map((release) => load(release, 'own-workflow.json'));
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowsPath: OWN_WORKFLOWS }, histories))
    errors.push(error);
  expect(errors).toEqual(releases.map(() => undefined));
});
