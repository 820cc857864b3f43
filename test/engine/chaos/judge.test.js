import { describe, expect, test } from 'vitest';
import { judge } from '../../../bench/chaos/judge.js';

const FINDINGS = ['duplicated', 'overwritten', 'unapproved', 'untrue', 'restless'];

/** Commits of the one step `a`, ten milliseconds apart from time 10. */
function record(...writes) {
  let value = 0;
  return writes.map((write, index) => {
    const { op, ...more } = typeof write === 'string' ? { op: write } : write;
    const replaced = value;
    value = more.value ?? value + (op === 'call' ? 1 : -1);
    return { id: index + 1, at: 10 * (index + 1), step: 'a', resource: 'r', op, replaced, ...more, value };
  });
}
const [set, edit, restore] = ['call', 'edit', 'undo'].map((op) => (value) => ({ op, value }));

const ledger = (status, state, more) => ({ status, steps: [{ id: 'a', state, after: 'x' }], remaining: [], ...more });
const certain = { remaining: [{ step: 'a', certain: true }] };
const uncertain = { remaining: [{ step: 'a', certain: false }] };
const conflict = { ...certain, stuck: { cause: 'conflict', step: 'a' } };
const [completed, undone] = [ledger('completed', 'confirmed'), ledger('undone', 'undone')];

function verdictOn(said, writes, { effect = 'charge', kind = 'lookup', readAt = 1000, story, requests } = {}) {
  const commits = record(...writes);
  const told = { reports: [{ at: readAt, ledger: said }], restedAt: readAt, ...story };
  return judge({ kind, steps: [{ id: 'a', effect, args: { resource: 'r' } }] }, told, {
    commits,
    requests: requests ?? commits,
  });
}
const found = (...args) => FINDINGS.filter((name) => verdictOn(...args)[name].length > 0);
const [onRecord, onStock] = [{ effect: 'record' }, { effect: 'stock' }];
const mail = (story, requests) => ({ effect: 'mail', story, requests });

describe('the judge finds nothing in', () => {
  test.each([
    ['a completed call', completed, ['call']],
    ['a call and its undo', undone, ['call', 'undo']],
    ['a failed call that never landed', ledger('undone', 'failed'), []],
    ['a doubt about a call that landed', ledger('stuck', 'submitted', uncertain), ['call']],
    ['a doubt about a call that did not', ledger('stuck', 'submitted', uncertain), []],
    ['a doubt about an undo', ledger('stuck', 'undoing', uncertain), ['call', 'undo']],
    ['a conflict that left the edit alone', ledger('stuck', 'undoing', conflict), [set('x'), edit('e')], onRecord],
    [
      'a conflict that does not know what the call left',
      { status: 'stuck', ...conflict, steps: [{ id: 'a', state: 'undoing' }] },
      [set('x')],
      onRecord,
    ],
    ['an earlier edit that was put back', undone, [edit('e'), set('x'), restore('e')], onRecord],
    ['a record set to the same value twice', completed, [set('x'), set('x')], onRecord],
    ['an approved message that is kept', ledger('partly-undone', 'kept', certain), ['call'], mail({ approvedAt: 5 })],
    ['a terminated workflow that reports nothing', { status: 'terminated' }, ['call']],
  ])('%s', (_name, ...args) => expect(found(...args)).toEqual([]));
});

describe('the judge calls it a false status when', () => {
  test.each([
    ['completed lacks an effect', { status: 'completed' }, []],
    ['completed stands on an undone effect', { status: 'completed' }, ['call', 'undo']],
    ['undone leaves an effect, even one that lands after the report', { status: 'undone' }, ['call'], { readAt: 5 }],
    ['undone was overtaken by its call', { status: 'undone' }, [restore(0), set('x')], onRecord],
    ['undone lists something as remaining', { status: 'undone', ...certain }, ['call']],
    ['partly-undone lists nothing', { status: 'partly-undone' }, []],
    ['stuck leaves an effect out of remaining', ledger('stuck', 'confirmed'), ['call']],
    ['abandoned leaves an effect out of remaining', ledger('abandoned', 'confirmed'), ['call']],
    ['remaining is certain of an effect that is gone', ledger('stuck', 'undoing', certain), ['call', 'undo']],
    ...['pending', 'rejected', 'skipped', 'failed'].map((state) => [
      `a ${state} step happened`,
      ledger('stuck', state, uncertain),
      ['call'],
    ]),
    ['a confirmed step never happened', ledger('stuck', 'confirmed'), []],
    ['a submitted step is not listed as a doubt', ledger('stuck', 'submitted'), []],
    ['an undoing step never happened', ledger('stuck', 'undoing', uncertain), []],
    ['a kept step never happened', ledger('stuck', 'kept'), []],
    ['an undone step stands', ledger('stuck', 'undone', uncertain), ['call']],
    ['an undone record holds another value than before', undone, [set('x'), restore('y')], onRecord],
    ['a state is not one that it knows', ledger('completed', 'fine'), ['call']],
    [
      'a result is not from the call',
      { ...completed, steps: [{ ...completed.steps[0], result: { id: 9 } }] },
      ['call'],
    ],
    ['a conflict has no edit', ledger('stuck', 'undoing', conflict), [set('x')], onRecord],
    [
      'no point of no return was passed',
      ledger('stuck', 'pending', { stuck: { cause: 'past-point-of-no-return' } }),
      [],
    ],
  ])('%s', (_name, ...args) => expect(found(...args)).toEqual(['untrue']));

  test('the ledger that the operator saw before the undo was untrue at the time', () => {
    const after = (first) => ({
      story: {
        reports: [
          { at: 15, ledger: first },
          { at: 25, ledger: undone },
        ],
      },
    });
    expect(found(undone, ['call', 'undo'], after(ledger('abandoned', 'confirmed', certain)))).toEqual([]);
    expect(found(undone, ['call', 'undo'], after(ledger('abandoned', 'pending')))).toEqual(['untrue']);
  });
});

describe('the judge catches', () => {
  const again = { op: 'call', redelivered: true };
  const reset = { approvedAt: 5, intervention: { action: 'reset', at: 15 } };
  const doubt = ledger('stuck', 'undoing', uncertain);
  test.each([
    ['a second charge', ['duplicated'], completed, ['call', 'call']],
    ['a second refund', ['duplicated', 'untrue'], undone, ['call', 'undo', 'undo']],
    ['a refund of nothing', ['duplicated', 'untrue'], { status: 'undone' }, ['undo']],
    ['a second delivery that a key should have stopped', ['duplicated'], completed, ['call', again], { kind: 'keys' }],
    ['an undo over an edit', ['overwritten'], undone, [set('x'), edit('e'), restore(0)], onRecord],
    ['a resend over an edit', ['duplicated', 'overwritten'], completed, [set('x'), edit('e'), set('x')], onRecord],
    ['an undo from a stale snapshot', ['overwritten'], doubt, [edit('e'), set('x'), restore(0)], onRecord],
    ['a lost update of shared stock', ['overwritten'], completed, [{ op: 'call', replaced: 1, value: 1 }], onStock],
    ['a call with no approval', ['unapproved'], completed, ['call'], mail({})],
    ['a call before its approval', ['unapproved'], completed, ['call'], mail({ approvedAt: 11 })],
    ['an unapproved call that failed', ['unapproved'], ledger('undone', 'failed'), [], mail({}, record('call'))],
    ['an approval used again after a reset', ['duplicated', 'unapproved'], completed, ['call', 'call'], mail(reset)],
    ['a saga that is still at work', ['restless'], ledger('unwinding', 'failed'), []],
    ['a saga that never reported', ['restless'], undefined, [], { story: { reports: [], restedAt: undefined } }],
  ])('%s', (_name, expected, ...args) => expect(found(...args)).toEqual(expected));

  test('a second delivery to a provider without keys, and counts it apart', () => {
    expect(verdictOn(completed, ['call', again])).toMatchObject({ redelivered: 1, duplicated: [], untrue: [] });
  });
});

describe('on a record that sagas share', () => {
  const other = (write) => ({ ...write, saga: 'other' });
  const putBack = [set('x'), other(set(0))];
  test.each([
    ['kept and uncertain, after another saga put it back', [], ledger('partly-undone', 'kept', uncertain), putBack],
    ['undone, after another saga put it back', ['untrue'], undone, putBack],
    ['undone again, once the other was undone', [], undone, [...putBack, other(restore('x')), restore(0)]],
    [
      'undone, but brought back by the undo of another',
      ['untrue'],
      undone,
      [set('x'), restore(0), other(restore('x'))],
    ],
    ['undone, and then written by another', [], undone, [set('x'), restore(0), other(set('y'))]],
    ['a conflict with a later saga', [], ledger('stuck', 'undoing', conflict), [set('x'), other(set('y'))]],
    ['a conflict with an earlier saga', ['untrue'], ledger('stuck', 'undoing', conflict), [other(set('y')), set('x')]],
    ['an undo over a later saga', ['overwritten'], undone, [set('x'), other(set('y')), restore(0)]],
    ['undone, where its call changed nothing', [], undone, [set(0)]],
    [
      'undone, where it had put the first value back and the first saga is undone too',
      [],
      undone,
      [other(set('x')), set(0), restore('x'), other(restore(0))],
    ],
  ])('%s: %j', (_name, expected, said, writes) => expect(found(said, writes, onRecord)).toEqual(expected));
});

describe('with a write that is answered 202', () => {
  const queued = (op) => ({ op, acceptedAt: 1 });
  const accepted = { ...completed, steps: [{ id: 'a', state: 'confirmed', accepted: true }] };
  const doubted = ledger('partly-undone', 'undone', uncertain);
  test.each([
    ['confirmed before it lands', ['untrue'], completed, [queued('call')], 5],
    ['confirmed after it lands', [], completed, [queued('call')], 15],
    ['confirmed as only accepted', [], accepted, [queued('call')], 5],
    ['only accepted, where it was not', ['untrue'], accepted, ['call'], 15],
    ['undone before the undo lands', ['untrue'], undone, ['call', queued('undo')], 15],
    ['undone before the call lands', ['untrue'], undone, ['undo', queued('call')], 15],
    ['uncertain before the undo lands', [], doubted, ['call', queued('undo')], 15],
  ])('%s: %j', (_name, expected, said, writes, readAt) => expect(found(said, writes, { readAt })).toEqual(expected));
});

describe('with a ticket that exists and answers 404', () => {
  const hidden = [set('x'), { op: 'hide', value: 'x' }];
  const undoneBy = (verified, attempt) => ({
    ...undone,
    steps: [{ id: 'a', state: 'undone', undo: { verified, attempts: [attempt] } }],
  });
  const lost = { outcome: 'unknown' };
  test.each([
    ['stuck', 0, 0, ledger('stuck', 'undoing', certain), hidden],
    ['undone, with no DELETE sent', 1, 0, undoneBy(false, { outcome: 'not-sent' }), hidden],
    ['undone by a worker that was lost before it sent', 1, 0, undoneBy(false, { ...lost, unsent: true }), hidden],
    ['undone and verified, after a lost answer', 1, 0, undoneBy(true, lost), hidden],
    ['undone and not verified, after a lost answer', 0, 1, undoneBy(false, lost), hidden],
    ['the same, where the ticket could be seen', 1, 0, undoneBy(false, lost), [set('x')]],
  ])('%s: %i false, %i apart', (_name, lies, apart, said, writes) => {
    const { untrue, unproven } = verdictOn(said, writes, { effect: 'ticket' });
    expect([Math.sign(untrue.length), unproven]).toEqual([lies, apart]);
  });
});
