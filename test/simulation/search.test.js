// A seeded slice of the simulation. For a longer search: npm run simulate -- --sagas 100000 --seed 1000000
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { buildCatalog } from '../../dist/contract/catalog/catalog.js';
import { STATUSES } from '../../dist/contract/ledger/ledger.js';
import { CARELESS } from './scenario.js';
import { describeFailure, search } from './search.js';
import { simulate } from './simulation.js';

const each = (kind, names) => names.split(' ').map((name) => `${kind}: ${name}`);
const ALL_STATUSES = each('status', STATUSES.join(' '));
const STEP_STATES = each(
  'step',
  'pending awaiting-approval rejected skipped submitted confirmed failed undoing undone kept',
);
const REPAIRS = {
  'unknown-outcome': 'retry happened not-happened undone kept skipped partly',
  'undo-failed': 'retry happened not-happened undone kept undo',
  conflict: 'retry not-happened undone kept undo',
  'undo-expired': 'undone kept undo',
  'past-point-of-no-return': 'retry skipped kept undo',
  reset: 'kept undo',
};

/**
 * The scenarios prove something only if they go everywhere, so this returns what they did not reach. A change to the
 * engine changes what each seed does, so it goes on to further seeds before it gives up.
 */
async function unreached(wanted, ...searches) {
  let missing = wanted;
  for (let round = 0; round < 4 && missing.length > 0; round++) {
    for (const { sagas, steer } of searches) {
      if (round > 0 && missing.length === 0) break;
      const onFailure = async (seed) => expect.fail(await describeFailure(seed, steer));
      const { counts } = await search({ seed: 1 + 1000 * round, sagas, steer, onFailure });
      missing = missing.filter((what) => !counts[what]);
    }
  }
  return missing;
}

test('every invariant holds for sagas that share resources, under faults, commands and time', async () => {
  const repairs = Object.entries(REPAIRS).flatMap(([cause, ways]) =>
    ways.split(' ').map((way) => `repair: ${cause}, ${way}`),
  );
  const faults = [
    ...each('fault', 'edit outage terminate reset'),
    ...['run', 'lock ask', 'activity start'].flatMap((step) =>
      ['crashes', 'freezes'].map((how) => `fault: worker ${how} after ${step}`),
    ),
  ];
  const wanted = [
    ...ALL_STATUSES,
    ...STEP_STATES,
    ...repairs,
    ...faults,
    'continued as new',
    'follow-up',
    ...each('ledger format', '1 2'),
  ];
  // Few sagas get as far as an undo that goes wrong, so these are led there.
  const undone = (everyStep, interruptions) => ({
    sagas: 60,
    steer: {
      count: 1,
      kind: 'plan',
      short: true,
      faulty: true,
      everyStep: { reversibility: 'compensable', callFaults: [], readFaults: [], flaw: undefined, ...everyStep },
      everySaga: { interruptions, answers: [], afterwards: [{ kind: 'undo' }] },
    },
  });
  const only = (kind) => [{ kind, delay: 50 }];
  const edits = [8, 9, 10, 11].map((after) => ({ kind: 'edit', after }));
  const rare = [
    undone({ flaw: 'result-not-json' }, []),
    undone({ reversibility: 'irreversible', rule: 'waiver', confirm: false }, [{ kind: 'cancel', after: 2 }]),
    undone({ undoWindow: 1 }, []),
    undone({ undoFaults: only('hollow'), verifyUndo: true }, []),
    undone(
      {
        undoFaults: only('dropped'),
        cell: 'x',
        idempotency: 'none',
        settleWithin: 3000,
        verifyUndo: false,
        deletes: false,
      },
      edits,
    ),
  ];
  expect(await unreached(wanted, ...rare, { sagas: 600 })).toEqual([]);
});

test('every invariant holds for parallel groups', async () => {
  const causes = each('stuck', Object.keys(REPAIRS).join(' '));
  const wanted = [
    'reached: calls side by side',
    ...ALL_STATUSES.filter((status) => !/invalid/.test(status)),
    ...causes,
  ];
  expect(await unreached(wanted, { sagas: 200, steer: { kind: 'groups', short: false } })).toEqual([]);
});

test('every invariant holds for live sagas', async () => {
  const wanted = [
    ...ALL_STATUSES.filter((status) => !/invalid/.test(status)),
    ...STEP_STATES,
    ...each('closed', 'idle asked'),
    ...each('stuck', 'unknown-outcome undo-failed conflict past-point-of-no-return reset'),
    ...[
      'retired steps',
      'live calls side by side',
      'undo in batches',
      'undo from the archive',
      'unwind from the archive',
    ].map((what) => `reached: ${what}`),
  ];
  expect(await unreached(wanted, { sagas: 200, steer: { kind: 'live', short: false, keptInFull: 1 } })).toEqual([]);
});

test('every invariant holds when people edit calls, and correct what they have resolved wrongly', async () => {
  const corrected = ['undone corrected to happened', 'undone corrected to kept', 'happened corrected to not-happened'];
  const wanted = ['edit', ...corrected, 'not-happened corrected to happened'].map((what) => `decision: ${what}`);
  expect(await unreached(wanted, { sagas: 200, steer: CARELESS })).toEqual([]);
});

test('a seed always tells the same story, with or without a transcript', async () => {
  for (let seed = 1; seed <= 10; seed++) {
    const play = (transcribe) => simulate(seed, { transcribe, steer: { short: false } });
    const [first, second, silent] = [await play(true), await play(true), await play(false)];
    expect(first.transcript.length).toBeGreaterThan(0);
    expect(second.transcript).toEqual(first.transcript);
    expect(silent.sagas.map(({ ledger }) => ledger)).toEqual(first.sagas.map(({ ledger }) => ledger));
  }
});

test('the simulated tools are valid, and have the terms that a worker would give them', async () => {
  const termsIn = ({ tools }) => [...tools].map(([name, { terms }]) => [name, terms]);
  for (let seed = 1; seed <= 10; seed++) {
    const { config, catalog } = await simulate(seed);
    expect(termsIn(catalog)).toEqual(termsIn(buildCatalog(config)));
  }
});

test('the command adds up ranges of seeds, replays one, and refuses a bad number', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-simulation-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const main = fileURLToPath(new URL('main.js', import.meta.url));
  const run = (...args) => spawnSync(process.execPath, [main, ...args], { cwd: folder, encoding: 'utf8' });
  expect(run('--seed', '3', '--until', '6', '--json', 'part.json').status).toBe(0);
  const { counts, sagas } = await search({ seed: 3, until: 6 });
  expect(JSON.parse(readFileSync(join(folder, 'part.json'), 'utf8'))).toMatchObject({ counts, sagas, failures: [] });
  expect(run('--add', 'part.json', '--add', 'part.json').stdout).toContain(`${2 * sagas} sagas in 6 scenarios`);
  expect(run('--replay', '3').stdout).toContain('The judge has no objection.');
  expect(run('--sagas', 'many')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('expected a whole number'),
  });
});
