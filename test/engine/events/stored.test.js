// The histories that each release stored give events too.
import { readdirSync } from 'node:fs';
import { defaultFailureConverter, defaultPayloadConverter } from '@temporalio/common';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { expect, test } from 'vitest';
import { responses } from '../../../dist/apps/api/schemas.js';
import { RunLog } from '../../../dist/platform/history/run-log.js';
import { eventsBetween } from '../../../dist/workflows/machine/index.js';
import { load, pathIn, releases } from '../../support/replay/fixtures.js';

const converter = {
  payloadConverter: defaultPayloadConverter,
  failureConverter: defaultFailureConverter,
  payloadCodecs: [],
};

/** What the last event of a step in each state may say. */
const STATUSES = {
  pending: ['waiting', 'skipped'],
  'awaiting-approval': ['awaiting-approval', 'awaiting-confirmation'],
  submitted: ['running', 'deferred', 'unknown'],
  confirmed: ['done', 'accepted', 'broken', 'unknown'],
  undoing: ['undoing', 'undo-awaiting-approval', 'undo-deferred', 'undo-blocked', 'undo-stuck'],
  undone: ['undone', 'partly-undone', 'unknown'],
  kept: ['kept', 'done', 'accepted', 'unknown'],
};

function runsIn(release, folder) {
  return readdirSync(pathIn(release, folder)).flatMap((name) => {
    const saved = load(release, folder, name);
    const runs = saved.encrypted ? [] : (saved.runs ?? [saved]);
    return runs.filter(({ ledger }) => ledger).map((run, index) => [`${release}/${name}, run ${index + 1}`, run]);
  });
}

test.each(releases.flatMap((release) => [...runsIn(release, 'histories'), ...runsIn(release, 'scenarios')]))(
  'the events of %s end as its ledger does',
  async (_name, { run, history, ledger }) => {
    const [log, events] = [new RunLog(run, converter), []];
    for (const event of historyFromJSON(history).events) {
      const old = log.ledger;
      await log.add(event);
      if (log.ledger !== old) events.push(...eventsBetween({ old, next: log.ledger, isLoaded: false }));
    }
    for (const event of events) responses.Event.parse({ id: '1-1', ...event });
    const last = (type, step) => events.findLast((each) => each.type === type && each.step === step).status;
    expect(last('saga')).toBe(ledger.status);
    for (const { id, state } of ledger.steps) expect(STATUSES[state] ?? [state]).toContain(last('step', id));
    for (const { step } of ledger.gates) expect(last('gate', step)).toBe('open');
  },
);
