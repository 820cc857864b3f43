// An earlier release's worker begins sagas and is killed. Today's worker takes them over.
import { readdirSync } from 'node:fs';
import { Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { serve, states, unique, until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';
import { startRelease } from '../../support/replay/release.js';
import { workflows } from '../../support/replay/runs.js';
import { upgradeTools } from '../../support/replay/upgrade-tools.js';

const by = { by: 'Ana', reason: 'on call' };
const releases = readdirSync(new URL('../../support/replay/releases', import.meta.url)).map(
  (file) => file.split('.')[0],
);

async function setUp(name) {
  const { address, namespace } = inject('temporal');
  const place = { address, namespace, taskQueue: unique('queue') };
  const provider = await startProvider();
  const writes = (prefix) => provider.record.filter((write) => write.split(' ')[1].startsWith(prefix));
  const upgrade = () => serve({ taskQueue: place.taskQueue, tools: upgradeTools(provider.url) });
  return { place, provider, writes, upgrade, old: startRelease(name) };
}

describe.each(releases)('from %s', (name) => {
  test('sagas at a gate, mid-call, stuck, paused and live carry on', async () => {
    const { place, provider, writes, upgrade, old } = await setUp(name);
    await old.ask('embed', place, provider.url);
    const rested = async (...steps) => old.ask('wait', await old.ask('start', plan(...steps)));

    provider.fail('add stuck2', 'lose');
    const [approved, rejected, stuck, paused] = await Promise.all([
      rested('add:approved1', 'send:approved2'),
      rested('add:rejected1', 'send:rejected2'),
      rested('add:stuck1', 'once:stuck2', 'add:stuck3'),
      rested('add:paused1', 'send:paused2'),
    ]);
    await old.ask('operate', 'pause', paused.id, by);
    await old.ask('operate', 'approve', paused.id, { gate: paused.gates[0].code, ...by });
    expect([approved, rejected, stuck, await old.ask('wait', paused.id)].map(({ status }) => status)).toEqual([
      'awaiting-approval',
      'awaiting-approval',
      'stuck',
      'paused',
    ]);
    const chat = unique('chat');
    await old.ask('open', chat);
    const first = await old.ask('chat', chat, 'call', 'add', { name: 'live1' }, { callId: 'first' });
    await old.ask('chat', chat, 'call', 'add', { name: 'live2' });

    // The call has taken effect, and its worker never hears so.
    const request = held();
    provider.fail('add mid2', (commit) => request(commit()));
    const midCall = await old.ask('start', plan('add:mid1', 'add:mid2', 'add:mid3'));
    await request.arrived;
    await old.kill();

    const { takeback, ops } = await upgrade();
    const end = (id) => takeback.get(id).wait({ until: 'end' });
    async function carryOnChat() {
      const live = await takeback.open(chat, { agent: 'bot' });
      expect(await live.call('add', { name: 'live1' }, { callId: 'first' })).toMatchObject({ id: first.id });
      await live.undo();
      await live.call('add', { name: 'live3' });
      await live.close();
    }
    await Promise.all([
      ops.approve(approved.id, { gate: approved.gates[0].code, ...by }),
      ops.reject(rejected.id, { gate: rejected.gates[0].code, ...by }),
      ops.resolve(stuck.id, { as: 'happened', result: { name: 'stuck2' }, ...by }),
      ops.resume(paused.id, by),
      carryOnChat(),
    ]);
    const ended = await Promise.all([approved.id, rejected.id, stuck.id, paused.id, midCall, chat].map(end));
    expect(ended.map((ledger) => [ledger.format, ledger.status, ...states(ledger)])).toEqual([
      [1, 'completed', 'confirmed', 'confirmed'],
      [1, 'undone', 'undone', 'rejected'],
      [1, 'completed', 'confirmed', 'confirmed', 'confirmed'],
      [1, 'completed', 'confirmed', 'confirmed'],
      [1, 'completed', 'confirmed', 'confirmed', 'confirmed'],
      [1, 'completed', 'confirmed', 'undone', 'confirmed'],
    ]);
    expect(ended[4].steps[1].attempts.map(({ outcome }) => outcome)).toEqual(['unknown', 'ok']);

    // A follow-up loads the ledger that the two releases wrote together.
    await ops.undo(midCall, by);
    expect((await end(midCall)).status).toBe('undone');
    expect(['approved', 'rejected', 'stuck', 'paused', 'mid', 'live'].map(writes)).toEqual([
      ['add approved1', 'add approved2'],
      ['add rejected1', 'remove rejected1'],
      ['add stuck1', 'add stuck2', 'add stuck3'],
      ['add paused1', 'add paused2'],
      ['add mid1', 'add mid2', 'add mid3', 'remove mid3', 'remove mid2', 'remove mid1'],
      ['add live1', 'add live2', 'remove live2', 'add live3'],
    ]);
  });

  test("its client's sagas keep their format on today's worker", async () => {
    const { place, provider, upgrade, old } = await setUp(name);
    await upgrade();
    await old.ask('connect', place);
    expect(await old.ask('wait', await old.ask('start', plan('add:a')))).toMatchObject({
      format: 1,
      status: 'completed',
    });
    const chat = unique('chat');
    await old.ask('open', chat);
    const reply = await old.ask('chat', chat, 'call', 'add', { name: 'b' });
    expect([reply.state, reply.journal, provider.record]).toEqual(['confirmed', undefined, ['add a', 'add b']]);
  });

  test("its client refuses a new saga's ledger, and says why", async () => {
    const { place, upgrade, old } = await setUp(name);
    const { takeback } = await upgrade();
    const { id } = await (await takeback.start(plan('add:a', 'send:b'))).wait();
    await old.ask('connect', place);
    await expect(old.ask('ledger', id)).rejects.toMatchObject({
      code: 'unknown-format',
      message: `Saga ${id} has ledger format 2. Upgrade takeback to read it.`,
    });
  });

  test("its worker leaves a new saga alone, and today's then finishes it", async () => {
    const { place, provider, upgrade, old } = await setUp(name);
    const first = await upgrade();
    const { id, gates } = await (await first.takeback.start(plan('add:a', 'send:b'))).wait();
    await first.takeback.disconnect();

    await old.ask('embed', place, provider.url);
    const client = await connect(place);
    onTestFinished(() => client.disconnect());
    const handle = client.temporal.workflow.getHandle(id);
    await handle.signal('approve', { gate: gates[0].code, ...by });
    const hasFailed = ({ workflowTaskFailedEventAttributes: failed }) => failed;
    await until(async () => (await handle.fetchHistory()).events.some(hasFailed));
    expect(provider.record).toEqual(['add a']);
    await old.kill();

    const { takeback } = await upgrade();
    await until(async () => (await takeback.get(id).ledger()).status === 'completed');
    expect(provider.record).toEqual(['add a', 'add b']);
  });

  test('histories in which signals, Updates, timers and results came together replay', async () => {
    const { place, provider, old } = await setUp(name);
    const client = await connect(place);
    onTestFinished(() => client.disconnect());
    const handle = (id) => client.temporal.workflow.getHandle(id);
    await old.ask('embed', place, provider.url);
    const update = (id, command) => handle(id).executeUpdate('command', { args: [{ ...command, ...by }] });
    const signal = (id, { action, ...data }) => handle(id).signal(action, { ...data, ...by });

    async function burstAtPlan(send, index) {
      const names = (tool, count) => Array.from({ length: count }, (_, n) => `${tool}:${tool}${index}-${n}`);
      provider.fail(`add add${index}-0`, 503, 503);
      const groups = [[...names('add', 3), ...names('guarded', 2)], names('send', 2)];
      const id = await old.ask(
        'start',
        groups.map((steps) => ({ parallel: plan(...steps).steps })),
      );
      await Promise.allSettled(
        ['pause', 'resume', 'nonsense', 'pause', 'resume'].map((action) => send(id, { action })),
      );
      const { gates } = await until(async () => {
        const ledger = await client.get(id).ledger();
        if (ledger.paused) await update(id, { action: 'resume' }).catch(() => undefined);
        return ledger.gates.length > 0 && ledger;
      });
      const approve = { action: 'approve', gate: gates[0].code };
      const commands = [{ action: 'pause' }, approve, { action: 'resume' }, approve, { action: 'cancel' }];
      await Promise.allSettled(commands.map((command) => send(id, command)));
      await until(async () => /stuck|undone/.test((await client.get(id).ledger()).status));
      return id;
    }
    async function burstAtChat() {
      const id = unique('chat');
      await old.ask('open', id);
      const ask = (method, ...args) => old.ask('chat', id, method, ...args);
      provider.fail('add chat0', 503);
      const calls = Array.from({ length: 10 }, (_, n) => [n % 4 === 3 ? 'send' : 'add', { name: `chat${n}` }]);
      await Promise.allSettled([...calls.map((call) => ask('call', ...call)), ask('check', ...calls[0]), ask('undo')]);
      await Promise.allSettled([
        signal(id, { action: 'nonsense' }),
        ask('undo', { all: true }),
        ask('call', ...calls[1]),
      ]);
      await ask('close').catch(() => undefined);
      return id;
    }
    const ids = await Promise.all([...[signal, signal, update, update].map(burstAtPlan), burstAtChat()]);

    const histories = await Promise.all(
      ids.map(async (id) => ({ workflowId: id, history: await handle(id).fetchHistory() })),
    );
    const errors = [];
    for await (const { error } of Worker.runReplayHistories({ workflowBundle: await workflows() }, histories))
      errors.push(error);
    expect(errors).toEqual(ids.map(() => undefined));
  });
});
