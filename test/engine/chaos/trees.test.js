// The judge of the chaos run's conversations catches each kind of finding.
import { expect, test } from 'vitest';
import { judgeTree } from '../../../bench/chaos/trees/judge.js';

const call = (label, inChild) => ({ ask: 'call', inChild, calls: [{ args: { label } }] });
const requests = [call('a'), call('b', true), call('c', true), { ask: 'undo', labels: ['b', 'c'] }];

/** The kinds of finding, if the child's undo takes back these calls, and its ledger says `status`. */
function findings(undone, { status = 'undone', kept = [] } = {}) {
  const commit = (op, label, at) => ({ op, label, step: label, at, resource: label });
  const commits = [
    ...[...'abc'].map((label, at) => commit('call', label, at)),
    ...[...undone].map((label) => commit('undo', label, 3)),
  ];
  const steps = [...'abc'].map((id) => ({ id, state: undone.includes(id) ? 'undone' : 'confirmed' }));
  const root = { id: 'root', status: 'running', steps, remaining: [] };
  const child = { id: 'child', status, steps: steps.slice(1), remaining: kept };
  const reports = requests.map((_, at) => ({ at, answer: { kept }, ledgers: at === 3 ? [root, child] : [] }));
  const verdict = judgeTree({ requests }, { reports, last: root, errors: [] }, commits);
  return Object.keys(verdict).filter((what) => verdict[what].length > 0);
}

test.each([
  ['cb', []],
  ['bc', ['disordered']],
  ['cba', ['outside']],
  ['cbb', ['duplicated']],
  ['c', ['untrue', 'unfinished']],
])('a child that undoes %s gives %j', (undone, expected) => {
  expect(findings(undone)).toEqual(expected);
});

test('an undo that stops short, and says so, is not carried out but is true', () => {
  expect(findings('c', { status: 'partly-undone', kept: [{ step: 'b' }] })).toEqual(['unfinished']);
});
