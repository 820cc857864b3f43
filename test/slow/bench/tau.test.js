// The recorded runs here are made up.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Airline } from '../../../bench/tau/airline.js';
import { judge } from '../../../bench/tau/judge.js';
import { replay } from '../../../bench/tau/replay.js';
import { airlineTools } from '../../../bench/tau/tools.js';
import { open, unique } from '../../support/harness.js';

const call = (callId, tool, args, result = '{}') => ({ callId, tool, arguments: JSON.stringify(args), result });
const runOf = (...calls) => ({ task: 1, trial: 0, solved: false, calls });

const held = { reservation_id: 'AAA111', cabin: 'economy' };
const read = call('c1', 'get_reservation_details', { reservation_id: 'AAA111' }, JSON.stringify(held));
const cancel = call('c2', 'cancel_reservation', { reservation_id: 'AAA111' });
const refused = call('c3', 'book_reservation', { cabin: 'business' }, 'Error: no seats are left');
const certificate = call('c4', 'send_certificate', { user_id: 'u1', amount: 50 }, 'Sent.');
const everything = runOf(
  read,
  read,
  call('c1', 'update_reservation_flights', { reservation_id: 'AAA111', cabin: 'business' }),
  cancel,
  refused,
  certificate,
  call('c5', 'book_reservation', { cabin: 'economy' }, '{"reservation_id": "BBB222"}'),
);

const airlines = new Map();
let takeback;
beforeAll(async () => ({ takeback } = await open({ tools: airlineTools(airlines) })));
afterAll(() => takeback.disconnect());

function play(run, Store = Airline) {
  const id = unique('tau');
  airlines.set(id, new Store(run));
  return replay(takeback, id, run, airlines.get(id));
}

function bench(text) {
  const directory = mkdtempSync(join(tmpdir(), 'takeback-tau-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, 'runs.jsonl'), text);
  const main = fileURLToPath(new URL('../../../bench/tau/main.js', import.meta.url));
  return new Promise((resolve) =>
    execFile(process.execPath, [main, 'runs.jsonl'], { cwd: directory }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

test('a run is undone but for its certificate, and the judge rejects a false account of it', async () => {
  const played = await play(everything);
  const { misses, counts, kept } = judge(played);
  expect(misses).toEqual([]);
  expect(counts).toMatchObject({ calls: 7, madeOnce: 6, reported: 1, undone: 3, restored: 1 });
  expect(kept).toEqual([certificate]);
  expect(played.airline.restores).toEqual(['BBB222', 'AAA111', 'AAA111']);
  expect(played.airline.state).toEqual({
    reservations: { AAA111: held },
    certificates: [{ user_id: 'u1', amount: 50 }],
    handoffs: [],
  });

  expect(judge({ ...played, undo: { ...played.undo, kept: [] } }).misses).toEqual([
    'the undo does not list just the irreversible calls as kept',
  ]);
});

class Doubling extends Airline {
  request(tool, args) {
    super.request(tool, args);
    return super.request(tool, args);
  }
}
class Silent extends Airline {
  request(tool, args) {
    return { ...super.request(tool, args), refused: false };
  }
}
class Forgetful extends Airline {
  restore(id) {
    this.restores.push(id);
  }
}

test.each([
  ['a call made twice', Doubling, read, 'reached the store 2 times'],
  ['a refusal reported as a success', Silent, refused, 'is not reported as recorded'],
  ['an undo that restores nothing', Forgetful, cancel, 'the store is not back at its start'],
])('the judge catches %s', async (_, Store, recorded, miss) => {
  expect(judge(await play(runOf(recorded), Store)).misses).toContainEqual(expect.stringContaining(miss));
});

test('the command lists what stays, and exits 1 on a miss', async () => {
  const runs = [runOf(cancel, certificate), { ...runOf(call('c1', 'upgrade_meal', {})), task: 2 }];
  const { code, stdout } = await bench(runs.map((run) => JSON.stringify(run)).join('\r\n'));
  expect(stdout).toContain('Calls made exactly once: 2 of 3');
  expect(stdout).toContain('task 1, trial 0: send_certificate {"user_id":"u1","amount":50}');
  expect(stdout).toContain('Misses: 1\n  task 2, trial 0: call 1 (upgrade_meal) reached the store 0 times');
  expect(code).toBe(1);
});

test('the command names a malformed line, and runs nothing', async () => {
  const { code, stdout, stderr } = await bench(`${JSON.stringify(everything)}\n{"task": 2}\n`);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toContain('line 2: trial');
});
