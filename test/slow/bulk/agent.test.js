import { defineTool, z } from 'takeback';
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { expect, inject, onTestFinished, test } from 'vitest';
import { earlierWindow } from '../../../dist/client/operator/bulk/agent/window.js';
import { linkOf } from '../../../dist/client/takeback.js';
import { reaches, serve, unique, until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';
const stepsOf = (effects) => effects.map(({ step }) => step);
const reasons = ({ remaining }) => Object.fromEntries(remaining.map(({ step, why }) => [step, why]));

async function setUp(connectTo = inMemory) {
  const provider = await startProvider();
  const cells = {};
  const writes = [];
  const write = (cell, value) => void writes.push((cells[cell] = value));
  const tools = [
    provider.tool('add'),
    provider.tool('send', { reversibility: 'irreversible' }),
    provider.tool('patient', { retry: { initial: '1h', max: '1h' } }),
    provider.tool('brief', { undoWindow: 1 }),
    provider.tool('guarded', { undoNeedsApproval: true }),
    provider.tool('secret', { secrets: ['name'] }),
    defineTool({
      name: 'set',
      input: z.object({ name: z.string() }),
      reversibility: 'compensable',
      idempotency: 'natural',
      resources: ({ args }) => [`cell:${args.name[0]}`],
      snapshot: ({ args }) => cells[args.name[0]] ?? 'empty',
      run: ({ args }) => write(args.name[0], args.name),
      undo: ({ args, before }) => write(args.name[0], before),
    }),
  ];
  const served = await connectTo({ tools, allowUnencryptedSecrets: true });
  const { takeback, ops } = served;
  const agent = unique("o'bot");
  const start = (...steps) => takeback.start(plan(...steps), { agent });
  const run = async (...steps) => (await start(...steps)).wait();
  const chat = () => takeback.open(unique('chat'), { agent });
  /** Temporal's list can lag behind the sagas. */
  const listed = (count) => until(async () => (await takeback.list({ agent })).length === count);
  const undo = (options) => ops.undoAgent({ agent, since: '1h', by, ...options });
  const preview = (options) => ops.previewUndoAgent({ agent, since: '1h', ...options });
  return { ...served, provider, cells, writes, agent, start, run, chat, listed, undo, preview };
}

/** A time after all that has happened, and before all that will. */
async function mark(takeback) {
  await takeback.advance(5);
  const time = takeback.now();
  await takeback.advance(5);
  return time;
}

test('interleaved plans and live sagas on one resource unwind in reverse, once, and no other agent is touched', async () => {
  const { takeback, ops, provider, cells, writes, start, chat, listed, undo, preview } = await setUp();
  await (await takeback.start(plan('add:theirs'), { agent: unique('other') })).wait();
  const [open, closed] = [await chat(), await chat()];
  const pause = held();
  provider.fail('add wait', pause);

  await open.call('set', { name: 'x1' });
  const finished = await start('set:x2', 'add:wait', 'set:x5');
  await pause.arrived;
  await closed.call('set', { name: 'x3' });
  await open.call('set', { name: 'x4' });
  pause.release();
  await finished.wait();
  const waiting = await start('set:x6', 'send:mail');
  await waiting.wait();
  await closed.call('set', { name: 'x7' });
  await closed.close();
  const gated = await open.call('send', { name: 'later' });
  await listed(4);

  const foreseen = await preview();
  expect(cells.x).toBe('x7');
  const progress = [];
  const report = await undo({ reason: 'wrong tenant', onProgress: (news) => progress.push(news) });

  expect(writes.slice(7)).toEqual(['x6', 'x5', 'x4', 'x3', 'x2', 'x1', 'empty']);
  expect(provider.items).toEqual(['theirs']);
  expect(report).toMatchObject({ complete: true, remaining: [], undone: foreseen.undone });
  expect(report.undone).toHaveLength(8);
  expect(new Set(report.stopped)).toEqual(new Set([{ id: waiting.id }, { id: open.id, step: gated.id }]));
  expect(new Set(foreseen.stopped)).toEqual(new Set(report.stopped));
  expect(progress.at(-1)).toMatchObject({ undone: 8, left: 0, total: 8 });
  await expect(ops.approve(open.id, { gate: gated.gate.code, by })).rejects.toThrow('withdrawn');
  expect(await finished.ledger()).toMatchObject({ status: 'undone', reason: expect.stringContaining('wrong tenant') });

  expect(await undo()).toMatchObject({ complete: true, undone: [], alreadyUndone: 8 });
  expect(writes).toHaveLength(14);
});

test('a running plan is stopped, its call under way lands and is undone, and so is an abandoned one', async () => {
  const { takeback, provider, start, run, listed, undo } = await setUp();
  const abandoned = await run('add:z', 'send:mail');
  await linkOf(takeback).backend.terminate({ workflowId: abandoned.id }, 'by hand');
  const slow = held();
  provider.fail('add b', slow);
  const saga = await start('add:a', 'add:b', 'add:c', 'add:d');
  await slow.arrived;
  await listed(2);

  const undoing = undo();
  await reaches(saga, ({ stop }) => stop);
  slow.release();
  expect(await undoing).toMatchObject({ complete: true, stopped: [{ id: saga.id }] });
  expect(provider.record).toEqual(['add z', 'add a', 'add b', 'remove b', 'remove a', 'remove z']);
});

test('the report says what remains and why, and the rest is undone once a person has cleared the way', async () => {
  const { ops, takeback, provider, cells, run, listed, undo, preview } = await setUp();
  await run('set:x1');
  const edited = await run('add:under', 'set:x2');
  cells.x = 'by a person';
  const mailed = await run('secret:hunter2-token', 'send:mail');
  await ops.approve(mailed.id, { gate: mailed.gates[0].code, by });
  await takeback.get(mailed.id).wait();
  await Promise.all([run('brief:late'), run('guarded:asks'), run('add:down')]);
  await takeback.advance('1s');
  provider.fail('remove down', 403);
  await listed(6);

  const known = { mail: 'irreversible', late: 'window-closed', asks: 'needs-approval' };
  expect(reasons(await preview())).toEqual(known);
  const report = await undo();
  expect(reasons(report)).toEqual({ ...known, down: 'stuck', x2: 'conflict', under: 'held', x1: 'held' });
  expect(report).toMatchObject({ complete: false, undone: [{ tool: 'secret', summary: 'Add [redacted]' }] });
  expect(provider.items.toSorted()).toEqual(['asks', 'down', 'late', 'mail', 'under']);
  expect(cells.x).toBe('by a person');
  expect(reasons(await preview())).toEqual(reasons(report));

  cells.x = 'x2';
  await ops.retryAll([{ id: edited.id, step: 'x2' }], { by, wait: '50s' });
  expect(reasons(await undo({ since: report.since }))).toEqual({ ...known, down: 'stuck' });
  expect(cells.x).toBe('empty');
  expect(provider.items).not.toContain('under');
});

test('only steps inside the window are undone, also in a saga that began before it', async () => {
  const { ops, takeback, provider, run, chat, listed, undo } = await setUp();
  const idle = await run('add:idle', 'send:never');
  const [straddles, goesOn] = [await chat(), await chat()];
  await straddles.call('add', { name: 'old' });
  const gated = await run('add:early', 'send:mail', 'add:inside');
  const since = await mark(takeback);
  await ops.approve(gated.id, { gate: gated.gates[0].code, by });
  await takeback.get(gated.id).wait();
  await straddles.call('add', { name: 'new' });
  await goesOn.call('add', { name: 'buried' });
  const end = await mark(takeback);
  await goesOn.call('add', { name: 'after' });
  await listed(4);

  const report = await undo({ since, until: end });
  expect(provider.items).toEqual(['idle', 'old', 'early', 'mail', 'buried', 'after']);
  expect(reasons(report)).toEqual({ 'step-1': 'outside-window', mail: 'irreversible' });
  expect(report).toMatchObject({ since: since.toISOString(), outsideWindow: 3, stopped: [] });
  expect((await takeback.get(idle.id).ledger()).status).toBe('awaiting-approval');
});

test('a closed live saga is not unwound through an earlier effect of a later call', async () => {
  const { takeback, ops, provider, chat, listed, undo } = await setUp();
  const live = await chat();
  provider.fail('add first', 500, 500, 500);
  const first = await live.call('add', { name: 'first' });
  await live.call('add', { name: 'second' });
  const since = await mark(takeback);
  await ops.retryAll([{ id: live.id, step: first.id }], { by, wait: '50s' });
  await live.close();
  await listed(1);

  expect(reasons(await undo({ since }))).toEqual({ [first.id]: 'outside-window' });
  expect(provider.items).toEqual(['second', 'first']);
});

test('a call that waits in a paused live saga is dropped, and is not made on resume', async () => {
  const { takeback, ops, provider, chat, listed, undo, preview } = await setUp();
  const live = await chat();
  await live.call('add', { name: 'a' });
  await ops.pause(live.id, { by });
  const waiting = live.call('add', { name: 'b' });
  await until(async () => (await takeback.get(live.id).ledger()).steps[1]?.call);
  await listed(1);
  const stopped = [{ id: live.id, step: 'step-2' }];
  expect((await preview()).stopped).toEqual(stopped);
  expect(await undo()).toMatchObject({ complete: true, stopped });
  await ops.resume(live.id, { by });
  await Promise.all([waiting, live.call('add', { name: 'c' })]);
  expect(provider.record).toEqual(['add a', 'remove a', 'add c']);
});

test('a call that was to be tried again is reported as dropped', async () => {
  const { takeback, ops, provider, chat, listed, undo } = await setUp(serve);
  const live = await chat();
  provider.fail('add a', 429);
  const waiting = live.call('patient', { name: 'a' });
  await until(async () => (await takeback.get(live.id).ledger()).steps[0]?.attempts[0]?.endedAt);
  await ops.pause(live.id, { by });
  await listed(1);
  expect(await undo()).toMatchObject({ complete: true, stopped: [{ id: live.id, step: 'step-1' }] });
  await waiting;
  expect(provider.items).toEqual([]);
});

test('a dry run does not promise to drop a call that lies before an effect which stays', async () => {
  const { takeback, chat, listed, undo, preview } = await setUp();
  const live = await chat();
  await live.call('send', { name: 'a' });
  const until = await mark(takeback);
  await live.call('add', { name: 'b' });
  await listed(1);
  const left = { stopped: [], gaps: [expect.stringContaining('is left at its gate')] };
  expect([await preview({ until }), await undo({ until })]).toMatchObject([left, left]);
});

test('a plan that no worker has begun is not passed over', async () => {
  const [taskQueue, agent] = [unique('idle'), unique('bot')];
  const takeback = await connect({ address: inject('temporal').address, taskQueue });
  onTestFinished(() => takeback.disconnect());
  const { id } = await takeback.start({ ...plan('add:a'), agent });
  onTestFinished(() => takeback.temporal.workflow.getHandle(id).terminate());
  const [ops, scope] = [operator(takeback), { agent, since: '1h' }];
  await until(async () => (await ops.previewUndoAgent(scope)).stopped.length === 1);
  expect(await ops.undoAgent({ ...scope, by })).toMatchObject({
    complete: false,
    gaps: [expect.stringContaining(`Plan ${id} has not been stopped`)],
  });
});

test('a saga whose own unwind will reach outside the window says so', async () => {
  const { ops, takeback, provider, run, listed, preview } = await setUp();
  const { id, gates } = await run('add:early', 'send:mail', 'add:inside');
  const since = await mark(takeback);
  await ops.approveAll([{ id, gate: gates[0].code }], { by, wait: '50s' });
  provider.fail('remove inside', 403);
  await ops.undo(id, { by });
  await takeback.get(id).wait();
  await listed(1);

  const { gaps, outsideWindow } = await preview({ since });
  expect(gaps).toEqual([`Saga ${id} was already unwinding, and will go on to early, outside the window.`]);
  expect(outsideWindow).toBe(0);
});

test('an interrupted undo resumes, and a window that has slid since is not widened, nor passed as complete', async () => {
  const { provider, takeback, run, listed, undo } = await setUp();
  await run('add:a');
  const slid = await mark(takeback);
  await run('add:b');
  const last = await run('add:c');
  await listed(3);

  const stop = new AbortController();
  const first = await undo({ signal: stop.signal, onProgress: ({ undone }) => undone > 0 && stop.abort() });
  expect(stepsOf(first.undone)).toEqual(['c']);
  expect(reasons(first)).toEqual({ a: 'unfinished', b: 'unfinished' });
  expect((await takeback.get(last.id).ledger()).decisions).toMatchObject([{ action: 'undo', since: first.since }]);

  const second = await undo({ since: slid });
  expect(second).toMatchObject({ complete: false, earlierSince: first.since, alreadyUndone: 1 });
  expect(reasons(second)).toEqual({ a: 'outside-window' });
  expect(provider.items).toEqual(['a']);

  expect(await undo({ since: first.since })).toMatchObject({ complete: true, alreadyUndone: 2 });
  expect(provider.requests.filter(({ op }) => op === 'remove').map(({ name }) => name)).toEqual(['c', 'b', 'a']);
});

test("an earlier undo's window comes from its fields, or from the reason that 0.1.0 stored", () => {
  const [one, two, three, four] = [1, 2, 3, 4].map((hour) => `2026-03-01T0${hour}:00:00.000Z`);
  const earlier = (decision) =>
    earlierWindow({ agent: 'bot', since: three }, [{ decisions: [{ action: 'undo', at: four, ...decision }] }]);
  const reason = `all that the agent did since ${one} until ${four}: a bad deploy`;
  expect(earlier({ reason })).toEqual({ agent: 'bot', since: one, until: four });
  expect(earlier({ reason, since: two })).toEqual({ agent: 'bot', since: two });
  expect(earlier({ reason: 'other words', since: two, until: four })).toEqual({
    agent: 'bot',
    since: two,
    until: four,
  });
  expect(earlier({ reason: 'other words' })).toBeUndefined();
});

test('a window past retention is a gap, and one that cannot be read is refused', async () => {
  const { undo, agent } = await setUp();
  const onServer = await connect(inject('temporal'));
  onTestFinished(() => onServer.disconnect());
  expect(await operator(onServer).previewUndoAgent({ agent, since: '5y' })).toMatchObject({
    complete: false,
    gaps: [expect.stringContaining('retention')],
  });
  for (const since of ['2', 'yesterday', '2026-03-01T14:00', '2026-02-30T14:00Z', '-2h', undefined, new Date(NaN)]) {
    await expect(undo({ since })).rejects.toThrow('since: expected a duration');
  }
  await expect(undo({ since: '2999-01-01T00:00Z' })).rejects.toThrow('in the future');
  await expect(undo({ since: '1h', until: '2h' })).rejects.toThrow('must come after');
  await expect(undo({ reason: 'x'.repeat(2000) })).rejects.toThrow('reason: expected at most');
  await expect(undo({ agent: undefined })).rejects.toThrow("an agent's name");
});
