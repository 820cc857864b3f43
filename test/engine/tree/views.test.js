// What an operator sees of a conversation's tree.
import { stripVTControlCharacters } from 'node:util';
import { defineTool } from 'takeback';
import { auditLines } from 'takeback/operator';
import { expect, test } from 'vitest';
import { gateRow, selectGates } from '../../../dist/apps/cli/bulk/gates.js';
import { renderLedger } from '../../../dist/apps/cli/render/ledger.js';
import { sagaView, undoPreview } from '../../../dist/apps/console/saga.js';
import { sagaDetails } from '../../../dist/contract/wording/details.js';
import { neededBy } from '../../../dist/platform/blobs/needs.js';
import { eventsOfLedger } from '../../../dist/workers/notify/events.js';
import { noticeOf } from '../../../dist/workers/notify/wording.js';
import { inMemory } from '../../support/in-memory.js';
import { by, openShop } from '../../support/live/shop.js';
import { add, send, stepsOf, whenIt } from '../../support/tree/support.js';

const shown = (ledger) => stripVTControlCharacters(renderLedger(ledger, {}).join('\n'));
const messagesOf = (ledger) => eventsOfLedger(ledger, 0).map((event) => noticeOf(event, ledger).message);

async function all(records) {
  const list = [];
  for await (const record of records) list.push(record);
  return list;
}

/** Steps: 1 undone and redone as 2, 3 and 4 in a child's plan that waits at a gate, 5 at a gate of the root. */
async function conversation() {
  const shop = await openShop();
  const { live } = shop;
  await live.turn('Rename the page');
  await shop.write('home', 'new');
  await live.undo();
  await live.redo();
  await live.turn('Tell them');
  const helper = await live.child('helper', { agent: 'researcher' });
  const plan = await helper.plan({ goal: 'Announce it', steps: [add('draft'), send('news')] });
  await live.call('send', { name: 'root' });
  return { ...shop, helper, plan };
}

test('show puts each step under its turn, child and plan', async () => {
  const { live, helper, plan } = await conversation();
  const text = shown(await live.ledger());
  expect(text.split('\n\n')[1].split('\n')).toEqual(
    [
      /^Steps$/,
      /^ {2}turn-1 {2}Rename the page$/,
      /^ {4}↩ step-1 .*\(redo: step-2\) → undone/,
      /^ {4}✓ step-2 .*\(redo of step-1\)$/,
      /^ {2}turn-2 {2}Tell them$/,
      /^ {4}child helper \(agent researcher\) → awaiting-approval /,
      /^ {6}plan Announce it → awaiting-approval /,
      /^ {8}✓ step-3 /,
      /^ {8}\? step-4 /,
      /^ {4}\? step-5 /,
    ].map((line) => expect.stringMatching(line)),
  );
  expect(text).toMatch(/sub-agent +researcher, for bot\n +plan +Announce it/);
  expect(text).toContain('A rejection stops this plan and undoes step-3.');
  const own = shown(await helper.ledger());
  expect(own).toContain('takeback approve');
  expect(own).toContain(plan.id);
  expect(own).not.toMatch(/step-[125]\b.*(write|root)/);
});

test("a gate is listed, filtered and announced under its step's own agent", async () => {
  const { live, ops, plan } = await conversation();
  const gatesOf = async (agent) => selectGates(await ops.inbox({ agent }), { agent });
  const [own, ...others] = await gatesOf('researcher');
  expect([own.gate, others]).toMatchObject([{ step: 'step-4', agent: 'researcher', branch: plan.id }, []]);
  expect(gateRow(own).join(' ')).toMatch(/researcher .*plan: Announce it/);
  expect(await gatesOf('bot')).toHaveLength(2);
  expect(await gatesOf('nobody')).toEqual([]);

  const ledger = await live.ledger();
  expect(sagaDetails(ledger)).toContain('- Sub-agent: ` researcher, for bot `\n- Plan: ` Announce it `');
  expect(messagesOf(ledger).map((text) => text.startsWith('Sub-agent researcher: send'))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test("a list finds a conversation by a child's agent, and a plan by the start of its id", async () => {
  const { takeback, live, helper, plan } = await conversation();
  expect(await takeback.list({ agent: 'researcher' })).toMatchObject([{ id: live.id, subAgents: ['researcher'] }]);
  const first = await takeback.search({ id: `${live.id}~~`, limit: 1 });
  const second = await takeback.search({ id: `${live.id}~~`, limit: 1, after: first.next });
  expect([first.sagas, second.sagas, second.next]).toMatchObject([
    [{ id: helper.id }],
    [{ id: plan.id, goal: 'Announce it', agent: 'researcher', steps: 2, status: 'awaiting-approval' }],
    undefined,
  ]);
});

test('an operator undoes one turn, of the root or of a child, as its dry run said', async () => {
  const { takeback, live, ops, provider } = await openShop();
  const helper = await live.child('helper');
  const first = await live.turn();
  await live.plan([add('a'), add('b')]);
  await live.turn();
  const inChild = await helper.turn();
  await helper.call('add', { name: 'c' });
  await live.call('add', { name: 'd' });

  expect(stepsOf((await ops.previewUndo(live.id, { turn: first.id })).undo)).toEqual(['step-2', 'step-1']);
  expect(stepsOf((await undoPreview(takeback, helper.id, {})).undo)).toEqual(['step-3']);
  await expect(ops.undo(live.id, { turn: 'turn-9', ...by })).rejects.toMatchObject({ code: 'not-found' });
  await expect(ops.undo(helper.id, { turn: first.id, ...by })).rejects.toMatchObject({ code: 'not-found' });
  await ops.undo(live.id, { turn: first.id, ...by });
  await live.close();
  await ops.undo(live.id, { turn: inChild.id, ...by });
  await whenIt(takeback, live.id, 'completed');
  expect(provider.record.slice(4)).toEqual(['remove b', 'remove a', 'remove c']);
});

test('a conflict that was set aside says so, under its own agent, and its keep is audited', async () => {
  const { takeback, live, ops, put, read } = await openShop();
  const helper = await live.child('helper', { agent: 'researcher' });
  await live.child('idle', { agent: 'editor' });
  const step = await helper.call('write', { name: 'home', text: 'child' });
  put('home', 'theirs');
  await live.undo();

  const [{ members }] = await ops.stuckGroups({ agent: 'researcher' });
  expect(members).toMatchObject([{ id: live.id, agent: 'researcher', branch: helper.id, setAside: true }]);
  expect(await ops.stuck({ agent: 'editor' })).toEqual([]);
  expect(shown(await live.ledger())).toContain('its conflict is set aside');
  expect(messagesOf(await live.ledger())).toEqual([expect.stringContaining('the conversation goes on')]);
  expect((await sagaView(takeback, live.id)).branches).toEqual({
    [helper.id]: 'stuck',
    [`${live.id}~~idle`]: 'running',
  });

  await live.keep(step.id, { by: 'Uma' });
  const records = await all(ops.audit({ agent: 'researcher' }));
  expect(records.find(({ type }) => type === 'undo')).toMatchObject({ state: 'kept', keptByUser: true });
  expect(records.find(({ type }) => type === 'decision')).toMatchObject({ as: 'kept', by: 'Uma', agent: 'researcher' });
  expect(read('home')).toBe('theirs');
});

test('each record of an audit names its own agent, branch and turn', async () => {
  const { live, ops, helper, plan } = await conversation();
  const records = await all(ops.audit());
  const ofType = (type) => records.filter((record) => record.type === type);
  expect(ofType('call')).toMatchObject([
    { step: 'step-1', agent: 'bot', turn: 'turn-1', redoneAs: 'step-2' },
    { step: 'step-2', agent: 'bot', turn: 'turn-1', redoes: 'step-1' },
    { step: 'step-3', agent: 'researcher', parents: ['bot'], branch: plan.id, turn: 'turn-2' },
    { step: 'step-4', agent: 'researcher' },
    { step: 'step-5', agent: 'bot' },
  ]);
  expect(ofType('turn').map(({ summary }) => summary)).toEqual(['Rename the page', 'Tell them']);
  expect(ofType('branch')).toMatchObject([
    { branch: helper.id, kind: 'child', agent: 'researcher' },
    { branch: plan.id, parent: helper.id, goal: 'Announce it', status: 'awaiting-approval' },
  ]);

  const callsOf = async (filter) => stepsOf((await all(ops.audit(filter))).filter(({ type }) => type === 'call'));
  for (const filter of [{ agent: 'researcher' }, { saga: plan.id }, { saga: [plan.id, helper.id] }])
    expect(await callsOf(filter)).toEqual(['step-3', 'step-4']);
  expect(await callsOf({ saga: [plan.id, live.id] })).toHaveLength(5);
  await expect(callsOf({ saga: `${live.id}~~nothing` })).rejects.toMatchObject({ code: 'not-found' });
  expect((await all(auditLines(ops.audit({ saga: plan.id }), 'csv'))).join('\n')).toContain('"Announce it"');
});

test('an audit has each turn and plan of a long conversation once', async () => {
  const { takeback, live, ops } = await openShop();
  await (await live.child('helper', { agent: 'researcher' })).call('read', { name: 'home' });
  for (let count = 0; count < 110; count++) {
    await live.turn();
    await live.plan([{ tool: 'read', args: { name: 'home' } }]);
  }
  await live.close();
  await takeback.open(live.id, { agent: 'bot' });
  const count = (records, type) => records.filter((record) => record.type === type).length;
  const records = await all(ops.audit());
  expect(['turn', 'branch', 'call'].map((type) => count(records, type))).toEqual([110, 111, 111]);
  expect(count(await all(ops.audit({ agent: 'researcher' })), 'call')).toBe(1);
}, 60_000);

test("collection keeps a plan's large arguments, which its redo resolves again", async () => {
  const copies = [];
  const tools = [
    defineTool({ name: 'read', reversibility: 'read', run: () => 'text' }),
    defineTool({
      name: 'copy',
      reversibility: 'compensable',
      run: ({ args }) => void copies.push(args.text),
      undo: () => void copies.pop(),
    }),
  ];
  const live = await (await inMemory({ tools })).takeback.open('chat');
  const large = { name: 'copy', text: { $from: 'source' }, note: 'x'.repeat(300_000) };
  await live.plan([
    { id: 'source', tool: 'read' },
    { tool: 'copy', args: large },
  ]);
  await live.undo();
  const ledger = await live.ledger();
  const hash = ledger.steps[1].live.references.args.$value;
  expect([neededBy(ledger)({ blobs: [hash] }), neededBy(ledger)({ blobs: ['other'] })]).toEqual([true, false]);
  await live.redo();
  expect(copies).toEqual(['text']);
});
