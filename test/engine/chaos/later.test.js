// A judge that finds nothing would give zeros too. Each kind of finding is shown here to be caught.
import { expect, test } from 'vitest';
import { CASES, laterScenariosOf } from '../../../bench/chaos/later/cases.js';
import { isAtLimit, judgeLater } from '../../../bench/chaos/later/judge.js';
import { laterMissesOf, tallyLater } from '../../../bench/chaos/later/tally.js';

const rows = (op, ...numbers) => numbers.map((row) => ({ op, row }));
const [CALL, UNDO] = [rows('call', 1), rows('undo', 1)];
const UNDONE = { status: 'undone', state: 'undone', planned: 'undone' };
const STOP = { at: 50, cause: 'unknown-outcome', step: 'main', on: 'call', discrepancy: 'no answer' };
const tokenStop = (isTaken, faults) => ({
  tool: 'taskToken',
  stops: [STOP],
  tokenAnswers: [{ op: 'call', isTaken }],
  strikes: faults.map((fault) => ({ fault })),
});

function findings(writes, { tool = 'webhook', fault, status = 'completed', state = 'confirmed', ...more } = {}) {
  const { planned = 'completed', result, readAt = 100, strikes = [], ...story } = more;
  const ledger = { status, steps: [{ id: 'main', state, result }], remaining: [] };
  const verdict = judgeLater(
    { tool, op: 'call', fault, planned, steps: [{ id: 'main', tool }] },
    { struck: true, restedAt: 100, reports: [{ at: readAt, ledger }], stops: [], rejected: [], errors: [], ...story },
    { commits: writes.map((write, index) => ({ id: index + 1, at: index + 1, step: 'main', ...write })), strikes },
  );
  return Object.keys(verdict).filter((what) => verdict[what].length > 0);
}

test.each([
  ['a call', CALL, {}, []],
  ['a call and its undo', [...CALL, ...UNDO], UNDONE, []],
  ['a job that ran twice', [...CALL, ...CALL], {}, ['duplicated']],
  ['a batch that began again', rows('call', 1, 2, 1, 2, 3, 4, 5, 6), { tool: 'batch' }, ['duplicated']],
  ['half a batch that is called done', rows('call', 1, 2, 3), { tool: 'batch' }, ['untrue']],
  ['half an undo that is called done', [...rows('call', 1, 2), ...UNDO], { tool: 'batch', ...UNDONE }, ['untrue']],
  ['a job that is called done before it is', CALL, { readAt: 0 }, ['untrue']],
  ['a job that lands after it was ruled out', CALL, { ...UNDONE, state: 'failed', readAt: 0 }, ['untrue']],
  ["another call's result", CALL, { result: { id: 9, rows: [1] } }, ['untrue']],
  ['an undo that did not wait for its call', [...UNDO, ...CALL], UNDONE, ['disordered']],
  ["an undo of someone else's refund", [{ op: 'other' }, ...CALL, ...UNDO], UNDONE, ['overwritten']],
  ['a webhook that was turned away', CALL, { rejected: ['no such token'] }, ['rejected']],
  ['a saga that never ends', CALL, { restedAt: undefined }, ['restless']],
  ['a saga that unwound for nothing', [...CALL, ...UNDO], { ...UNDONE, planned: 'completed' }, ['unplanned']],
  ['a person for a lost webhook', CALL, { fault: 'webhook lost', stops: [STOP] }, []],
  ['a person for a late webhook', CALL, { fault: 'webhook late', stops: [STOP] }, ['stopped']],
  [
    'a person for a tool that can be polled',
    CALL,
    { tool: 'polled', fault: 'webhook lost', stops: [STOP] },
    ['stopped'],
  ],
  ['a person for a task token that died with its worker', CALL, tokenStop(false, ['worker SIGKILL']), []],
  ['a person for a task token that died by itself', CALL, tokenStop(false, []), ['stopped']],
  ['a person for an answer that Temporal took', CALL, tokenStop(true, ['worker SIGKILL']), ['stopped']],
  ['a person for a write that only shows late', CALL, { tool: 'slowRead', stops: [STOP] }, ['stopped']],
  ['a person for an activity whose answer Temporal has', CALL, { tool: 'activityNeither', stops: [STOP] }, ['stopped']],
])('%s', (_name, writes, story, expected) => {
  expect(findings(writes, story)).toEqual(expected);
});

test.each([
  ['on a resend, after a worker was killed', ['unknown', 'ok'], ['worker SIGKILL'], true],
  ['on a first attempt', ['ok'], ['worker SIGKILL'], false],
  ['after an attempt that sent nothing', ['not-sent', 'ok'], ['worker SIGKILL'], false],
  ['with no worker of takeback killed', ['unknown', 'ok'], ['plain worker SIGKILL'], false],
])("someone else's 409 %s", (_name, outcomes, faults, expected) => {
  const steps = [{ id: 'main', attempts: outcomes.map((outcome) => ({ outcome, status: 409 })) }];
  const strikes = faults.map((fault) => ({ fault }));
  expect(isAtLimit({ fault: 'done by someone else' }, { reports: [{ ledger: { steps } }] }, strikes)).toBe(expected);
});

test('the shortest run has every case, and a case that no saga met fails a run', () => {
  const nameOf = ({ tool, op, fault, mode }) => [tool, op, fault, mode].join();
  expect(laterScenariosOf('1', 75).map(nameOf).sort()).toEqual(CASES.map(nameOf).sort());
  const empty = tallyLater({ scenarios: [], stories: [], commits: [], strikes: [] });
  expect(laterMissesOf(empty)).toHaveLength(CASES.length);
});
