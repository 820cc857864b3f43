import { z } from 'takeback';
import { agentSession } from 'takeback/agents';
import { createCredential, operator } from 'takeback/operator';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fittingEdits } from '../../../dist/activities/authorisation/edits.js';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { unmask } from '../../../dist/contract/secrets/unmask.js';
import { callResult, planResult } from '../../../dist/client/agents/results.js';
import { redactLedger } from '../../../dist/contract/secrets/redact.js';
import { inMemory } from '../../support/in-memory.js';
import { payAndFile, payments } from '../../support/sagas/payments.js';

const PIN = 'pin-7731-secret';

async function atGate(args = {}, { pay, config, identity } = {}) {
  const { sent, tools } = payments(pay);
  const served = await inMemory({ tools, ...config });
  const saga = await served.takeback.start(payAndFile({ to: 'acme', cents: 900, ...args }), identity);
  const open = async () => (await saga.wait()).gates[0];
  const edit = async (changes, by = 'Ana', ops = served.ops) => {
    const gate = await open();
    return ops.approve(saga.id, { gate: gate.code, by, args: { ...gate.args, ...changes } });
  };
  const approve = async (by, ops = served.ops) => ops.approve(saga.id, { gate: (await open()).code, by });
  return { ...served, sent, saga, gate: await open(), open, edit, approve };
}

test('the edited call runs, later steps get its result, and the ledger and the audit keep both versions', async () => {
  const { sent, saga, gate, edit, ops } = await atGate({ pin: PIN });
  expect(gate.args.pin).toBe('[redacted]');
  await edit({ to: 'globex', cents: 500 });
  const ledger = await saga.wait();
  expect(sent).toEqual([{ to: 'globex', cents: 500, currency: 'usd', pin: PIN }, { receipt: 'globex-500' }]);
  expect(ledger).toMatchObject({ status: 'completed', decisions: [{ action: 'approve', by: 'Ana', edited: true }] });
  const edits = [{ by: 'Ana', gate: gate.code, replaced: { args: { to: 'acme' }, summary: 'Pay 900 to acme' } }];
  expect(ledger.steps[0]).toMatchObject({ args: { cents: 500 }, edits, call: { resources: ['account:globex'] } });

  const records = [];
  for await (const record of ops.audit({ saga: saga.id })) records.push(record);
  expect(records).toContainEqual(expect.objectContaining({ type: 'decision', edited: true }));
  expect(records.find(({ type }) => type === 'call')).toMatchObject({ args: { to: 'globex' }, edits });
  const told = planResult(ledger);
  expect(told.edited).toEqual([{ step: 'pay', tool: 'pay', args: { ...sent[0], pin: '[redacted]' } }]);
  expect(told.message).toContain('An operator changed the arguments of pay.');
  expect(JSON.stringify([records, told, redactLedger(ledger)])).not.toContain(PIN);
});

test.each([
  ['the schema', { cents: '5 dollars' }, /args\.cents/],
  ['an unknown field', { amount: 5 }, /args\.amount/],
  ['a guard', { to: 'nobody' }, /there is no such account/],
  ['the scope', { to: 'vault' }, /account:vault/],
  ['a mask in another field', { note: '[redacted]' }, /args\.note: it holds \[redacted\]/],
  ['a changed mask', { pin: '[redacted]-2' }, /args\.pin: it holds \[redacted\]/],
  ['a reference, which is data here', { to: { $from: 'file' } }, /args\.to/],
])('an edit that is refused by %s leaves the gate open', async (_, changes, why) => {
  const scopes = { bot: [{ tools: ['pay'], resources: ['account:acme', 'account:nobody'] }, { tools: ['file'] }] };
  const { sent, gate, open, edit, approve, saga } = await atGate(
    { pin: PIN },
    { config: { scopes }, identity: { agent: 'bot' } },
  );
  const error = await edit(changes).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'refused', message: expect.stringMatching(why) });
  expect(error.message).toContain(`gate ${gate.code} stays open`);
  expect(await open()).toEqual(gate);
  expect(sent).toEqual([]);
  await approve('Ana');
  expect((await saga.wait()).steps[0].edits).toBeUndefined();
  expect(sent[0]).toEqual({ to: 'acme', cents: 900, currency: 'usd', pin: PIN });
});

test.each([[null], [[]], ['text']])('arguments that are %j approve nothing', async (args) => {
  const { ops, saga, gate, open } = await atGate();
  await expect(ops.approve(saga.id, { gate: gate.code, by: 'Ana', args })).rejects.toThrow(/object/);
  expect(await open()).toEqual(gate);
});

test('a new secret is hidden like the old, also when its edit is refused', async () => {
  const { sent, saga, edit } = await atGate({ pin: PIN });
  await expect(edit({ pin: 'refused-pin-55', cents: 'refused-pin-55' })).rejects.not.toThrow('refused-pin-55');
  await edit({ pin: 'other-pin-4410' });
  expect(JSON.stringify(redactLedger(await saga.wait()))).not.toMatch(/pin-\d/);
  expect(sent[0].pin).toBe('other-pin-4410');
});

test('large arguments keep their secret and both their versions', async () => {
  const note = 'n'.repeat(40_000);
  const { sent, saga, gate, ops } = await atGate({ pin: PIN, note });
  await ops.approve(saga.id, { gate: gate.code, by: 'Ana', args: { to: 'acme', cents: 5, pin: '[redacted]', note } });
  await saga.wait();
  expect(sent[0]).toEqual({ to: 'acme', cents: 5, currency: 'usd', pin: PIN, note });
  const records = [];
  for await (const record of ops.audit({ saga: saga.id })) records.push(record);
  const { args, edits } = records.find(({ type }) => type === 'call');
  expect([edits[0].replaced.args, args]).toMatchObject([900, 5].map((cents) => ({ cents, note, pin: '[redacted]' })));
});

test('an edit that raises the tier opens a new gate, where nobody has approved yet', async () => {
  const { sent, saga, gate, open, edit, approve, ops } = await atGate();
  await edit({ cents: 100_000 });
  expect(await open()).toMatchObject({ tier: 3, needs: 2, approvals: [], args: { cents: 100_000 } });
  await expect(ops.approve(saga.id, { gate: gate.code, by: 'Ben' })).rejects.toThrow(/arguments were edited/);
  await approve('Ana');
  expect(sent).toEqual([]);
  await approve('Ben');
  await saga.wait();
  expect(sent[0].cents).toBe(100_000);
});

test('earlier approvals lapse, and the editor counts as one', async () => {
  const { sent, saga, open, edit, approve } = await atGate({ cents: 200_000 });
  await approve('Ana');
  await edit({ cents: 300_000 }, 'Ben');
  expect(await open()).toMatchObject({ needs: 2, approvals: ['Ben'] });
  await expect(approve('Ben')).rejects.toThrow(/different person/);
  expect(sent).toEqual([]);
  await approve('Ana');
  expect((await saga.wait()).steps[0].approval.by).toEqual(['Ben', 'Ana']);
  expect(sent[0].cents).toBe(300_000);
});

test('the same arguments are a plain approval', async () => {
  const { saga, edit, approve } = await atGate({ cents: 200_000, pin: PIN });
  await approve('Ana');
  await expect(edit({}, 'Ana')).rejects.toThrow(/different person/);
  await edit({}, 'Ben');
  const { status, steps } = await saga.wait();
  expect([status, steps[0].edits]).toEqual(['completed', undefined]);
});

test('of two edits at once, one counts', async () => {
  const { sent, saga, gate, ops } = await atGate();
  const edits = [1, 2].map((cents) =>
    ops.approve(saga.id, { gate: gate.code, by: 'Ana', args: { to: 'acme', cents } }),
  );
  const outcomes = (await Promise.allSettled(edits)).map(({ status }) => status);
  await saga.wait();
  expect(outcomes.toSorted()).toEqual(['fulfilled', 'rejected']);
  expect(sent.map(({ cents }) => cents)).toEqual([outcomes.indexOf('fulfilled') + 1, undefined]);
});

test('a tool on its own queue checks the edit there', async () => {
  const { sent, saga, edit } = await atGate({}, { pay: { queue: 'bank' } });
  await expect(edit({ to: 'nobody' })).rejects.toThrow(/no such account/);
  await edit({ cents: 5 });
  await saga.wait();
  expect(sent[0].cents).toBe(5);
});

describe('with approvers', () => {
  const [ana, ben] = ['Ana', 'Ben'].map(createCredential);
  const config = { approvers: { Ana: { key: ana.key }, Ben: { key: ben.key } } };

  test.each([900, 200_000])('a signed edit of %i cents is sent, and an unsigned one is refused', async (cents) => {
    const { takeback, sent, saga, edit, approve } = await atGate({ cents, pin: PIN }, { config });
    await expect(edit({ cents: 1 })).rejects.toThrow(/signs it/);
    await edit({ cents: cents + 1 }, 'Ana', operator(takeback, ana));
    if (cents > 900) await approve('Ben', operator(takeback, ben));
    const ledger = await saga.wait();
    expect(ledger).toMatchObject({
      status: 'completed',
      decisions: expect.arrayContaining([expect.objectContaining({ signed: true, edited: true })]),
    });
    expect(sent[0]).toMatchObject({ cents: cents + 1, pin: PIN });
    expect(JSON.stringify(redactLedger(ledger))).not.toContain(PIN);
  });
});

test('the worker counts a signed edit for no other arguments than those that it gives', async () => {
  const ana = createCredential('Ana');
  const config = { approvers: { Ana: { key: ana.key } } };
  const { takeback, saga, edit } = await atGate({ pin: PIN }, { config });
  await edit({ cents: 500 }, 'Ana', operator(takeback, ana));
  const [{ args, approval }] = (await saga.wait()).steps;
  const entry = buildCatalog({ tools: payments().tools }).tools.get('pay');
  const fits = (sending) =>
    fittingEdits({ work: { kind: 'run', args: sending }, job: { stored: { approval } }, entry, host: {} });
  expect(await fits(args)).toHaveLength(1);
  for (const change of [{ cents: 900 }, { pin: 'another' }]) expect(await fits({ ...args, ...change })).toEqual([]);
});

describe('in a live saga', () => {
  async function open(pay) {
    const { sent, tools } = payments(pay);
    const { takeback, ops } = await inMemory({ tools });
    const live = await takeback.open('chat', { agent: 'bot' });
    return { sent, live, ops };
  }

  test('the user confirms again, and the model is told what ran', async () => {
    const { sent, live, ops } = await open({ confirm: true });
    const asked = await live.call('pay', { to: 'acme', cents: 900, pin: PIN });
    const { gate } = await live.confirm(asked.gate.code);
    const { gates } = await ops.approve(live.id, { gate: gate.code, by: 'Ana', args: { ...gate.args, cents: 500 } });
    expect(gates).toMatchObject([{ kind: 'confirm', reopened: true, summary: 'Pay 500 to acme' }]);
    expect(sent).toEqual([]);
    const told = callResult(await live.confirm(gates[0].code));
    expect(sent).toEqual([{ to: 'acme', cents: 500, currency: 'usd', pin: PIN }]);
    expect(told).toMatchObject({ status: 'done', edited: [{ args: { cents: 500, pin: '[redacted]' } }] });
    expect(told.message).toBe('Done, and it cannot be undone: pay 500 to acme. An operator changed its arguments.');
  });

  test('the call frees its old resources, and holds its new ones', async () => {
    const { live, ops } = await open();
    const { gate } = await live.call('pay', { to: 'acme', cents: 900 });
    expect((await live.call('pay', { to: 'acme', cents: 1 })).live.heldBy).toBe('step-1');
    await ops.approve(live.id, { gate: gate.code, by: 'Ana', args: { to: 'globex', cents: 100_000 } });
    expect((await live.call('pay', { to: 'globex', cents: 2 })).live.heldBy).toBe('step-1');
    expect((await live.ledger()).gates.map(({ step }) => step).sort()).toEqual(['step-1', 'step-2']);
  });

  test('a later call repeats what really ran, and not what was first asked', async () => {
    const { live, ops } = await open();
    const [asked, ran] = [900, 500].map((cents) => ({ to: 'acme', cents, currency: 'usd' }));
    await ops.approve(live.id, { gate: (await live.call('pay', asked)).gate.code, by: 'Ana', args: ran });
    const again = await live.call('pay', asked);
    expect(again.live.repeats).toBeUndefined();
    await ops.reject(live.id, { gate: again.gate.code, by: 'Ana' });
    expect((await live.call('pay', ran)).live.repeats).toBe('step-1');
  });
});

describe.each([
  ['a call', 'pay', { to: 'acme', cents: 900 }],
  ['a plan', 'run_plan', payAndFile({ to: 'acme', cents: 900 })],
])('an agent session asks the user again about %s', (_, name, input) => {
  async function edited(secondAnswer) {
    const { sent, tools } = payments({ confirm: true });
    const { takeback, ops } = await inMemory({ tools });
    const live = await takeback.open('chat', { agent: 'bot' });
    const [asked, told] = [[], []];
    const confirm = ({ summary }) => asked.push(summary) === 1 || secondAnswer;
    const session = agentSession(live, { tools }, { confirm, onUpdate: (update) => told.push(update) });
    onTestFinished(() => session.stop());
    const { action } = await session.call(name, input);
    const { id, gates } = await takeback.get(name === 'pay' ? live.id : action).ledger();
    await ops.approve(id, { gate: gates[0].code, by: 'Ana', args: { to: 'acme', cents: 500 } });
    await vi.waitFor(() => expect(told).toHaveLength(1), 10_000);
    expect(asked).toEqual(['Pay 900 to acme', 'Pay 500 to acme']);
    expect(told[0].edited).toMatchObject([{ args: { cents: 500 } }]);
    return [told[0].status, sent[0]?.cents];
  }

  test('and it runs on a yes', async () => expect(await edited(true)).toEqual(['done', 500]));
  test('and stops on a no', async () => expect(await edited(false)).toEqual(['stopped', undefined]));
  test('and says so if there is no answer', async () =>
    expect(await edited(undefined)).toEqual(['awaiting-confirmation', undefined]));
});

describe('the secrets of a list', () => {
  const real = ['a', 'b'].map((host, port) => ({ host, port, key: `key-${host}` }));
  const [a, b] = real.map((item) => ({ ...item, key: '[redacted]' }));
  test.each([
    ['one item is removed', [b], ['key-b']],
    ['they are swapped', [b, a], ['key-b', 'key-a']],
    [
      'each is changed in its place',
      [
        { ...a, port: 8 },
        { ...b, port: 9 },
      ],
      ['key-a', 'key-b'],
    ],
    [
      'they are swapped and changed',
      [
        { ...b, port: 8 },
        { ...a, port: 9 },
      ],
      'refused',
    ],
    ['one is removed and the other changed', [{ ...b, port: 9 }], 'refused'],
    ['one is copied', [a, a], 'refused'],
  ])('never go to another item: %s', (_, edited, keys) => {
    const { args, faults } = unmask(edited, [a, b], real);
    expect(faults.length > 0 ? 'refused' : args.map(({ key }) => key)).toEqual(keys);
  });
});

describe.each([
  ['a declared secret', 'pin', {}],
  [
    'a plainly secret field',
    'password',
    {
      secrets: undefined,
      input: z.object({ to: z.string(), cents: z.number(), password: z.string(), note: z.string() }),
    },
  ],
])('%s that an edit has replaced', (_, field, pay) => {
  test('stays hidden wherever else it was written', async () => {
    const { sent, tools } = payments(pay);
    const { takeback, ops } = await inMemory({ tools });
    const plan = payAndFile({ to: 'acme', cents: 900, [field]: PIN, note: `first try ${PIN}` });
    const saga = await takeback.start({ ...plan, goal: `Pay with ${PIN}` });
    const [gate] = (await saga.wait()).gates;
    const args = { ...gate.args, [field]: 'other-pin-4410' };
    await ops.approve(saga.id, { gate: gate.code, by: 'Ana', reason: `${PIN} has expired`, args });
    const ledger = await saga.wait();
    expect(sent[0]).toMatchObject({ [field]: 'other-pin-4410', note: `first try ${PIN}` });
    const records = [];
    for await (const record of ops.audit({ saga: saga.id })) records.push(record);
    for (const shown of [redactLedger(ledger), planResult(ledger), records, await takeback.list()])
      expect(JSON.stringify(shown)).not.toMatch(/pin-\d/);
  });
});
