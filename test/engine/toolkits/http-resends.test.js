// The answer to a write is lost, and what the provider says or shows next must settle it without a person.
import { AlreadyDone } from 'takeback';
import { expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';
import { deskTools, startDesk } from '../../support/toolkits/http-desk.js';

const lose = (handle, response) => (handle(), response.destroy());
const already = () => ({ status: 409, body: '{"code":"already_open"}' });

async function run(desk, options, tool, args) {
  const { takeback, ops } = await inMemory({ tools: deskTools(desk, options) });
  const saga = await takeback.start([{ tool, args }]);
  const { steps, status } = await saga.wait();
  return { step: steps[0], status, undo: async () => (await ops.undo(saga.id, { by: 'Ana' }), saga.wait()) };
}

const onError = ({ status, body }) => (status === 409 && body.code === 'already_open' ? new AlreadyDone() : undefined);
test.each([
  ['statuses', { statuses: { 409: 'already-done' } }],
  ['onError', { onError }],
])('with %s, a 409 means success on a resend, and a refusal on a first attempt', async (_how, fields) => {
  const post = { method: 'POST', path: '/tickets', body: () => ({ title: 'New' }), idempotency: 'natural', ...fields };
  const calls = { post: { ...post, undo: { method: 'DELETE', path: '/tickets/t1' } } };
  const desk = await startDesk();
  desk.faults.POST.push(lose, already, already);
  expect((await run(desk, { calls }, 'desk.post')).step.state).toBe('confirmed');
  expect((await run(desk, { calls }, 'desk.post')).step.state).toBe('failed');
  expect(desk.titles()).toEqual({ 1: 'Printer', t1: 'New' });
});

test.each([
  ['its path names no result', {}, {}, 'undone'],
  ['its path names the result', { path: '/tickets/{result.id}' }, {}, 'stuck'],
  ['it has a function', { query: ({ result }) => ({ id: result?.id }) }, {}, 'stuck'],
  ['it has a guard', {}, { undoGuards: { open: ({ result }) => result?.closed === true && 'closed' } }, 'stuck'],
])('the undo of a call that was only "already done", if %s', async (_how, request, fields, status) => {
  const undo = { method: 'DELETE', path: '/tickets/t1', ...request };
  const post = { method: 'POST', path: '/tickets', body: () => ({ title: 'New' }), undo, ...fields };
  const desk = await startDesk();
  desk.faults.POST.push(lose, already);
  const defaults = { idempotency: 'natural', settleWithin: '1s' };
  const ran = await run(desk, { calls: { post }, defaults, statuses: { 409: 'already-done' } }, 'desk.post');
  expect([ran.step.state, ran.step.result]).toEqual(['confirmed', undefined]);
  expect((await ran.undo()).status).toBe(status);
  expect(desk.titles()).toEqual(status === 'undone' ? { 1: 'Printer' } : { 1: 'Printer', t1: 'New' });
});

// The desk forgets the key, as a provider that has none does.
const natural = {
  keyHeader: 'x-key',
  defaults: { idempotency: ({ args }) => (args.id ? 'natural' : 'none'), settleWithin: () => '1s' },
};

test('an upsert whose answer is lost, and whose state is there, is confirmed and can be undone', async () => {
  const desk = await startDesk();
  desk.faults.PUT.push(lose);
  const { status, undo } = await run(desk, natural, 'desk.rename', { id: '1', title: 'Scanner' });
  expect([status, desk.titles()]).toEqual(['completed', { 1: 'Scanner' }]);
  expect([(await undo()).status, desk.titles()]).toEqual(['undone', { 1: 'Printer' }]);
});

test("someone else's state is not taken for the upsert's", async () => {
  const desk = await startDesk();
  desk.faults.PUT.push((_handle, response) => (desk.edit('1', 'Theirs'), response.destroy()));
  expect((await run(desk, natural, 'desk.rename', { id: '1', title: 'Scanner' })).status).toBe('stuck');
  desk.faults.PUT.push((handle) => (desk.edit('1', 'Same'), handle()));
  expect((await run(desk, natural, 'desk.rename', { id: '1', title: 'Same' })).step.state).toBe('failed');
  expect(desk.titles()).toEqual({ 1: 'Same' });
});

test('a write that shows only after several reads is found', async () => {
  const desk = await startDesk();
  desk.faults.POST.push(lose);
  desk.faults.GET.push(...Array(5).fill(() => ({ status: 404 })));
  const lookup = async ({ get }) => {
    const result = await get({ path: '/tickets/t1' });
    return result && { result };
  };
  const undo = { method: 'DELETE', path: '/tickets/{result.id}' };
  const post = { method: 'POST', path: '/tickets', body: () => ({ title: 'New' }), lookup, undo };
  const { step } = await run(desk, { calls: { post } }, 'desk.post');
  expect([step.state, step.result.id, desk.writes().length]).toEqual(['confirmed', 't1', 1]);
});
