// A project that an earlier release used gets its key.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { ANY_PORTS, embedIn, newProject, stopServer } from '../../support/embedded/private.js';
import { until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';
import { startRelease } from '../../support/replay/release.js';
import { upgradeTools } from '../../support/replay/upgrade-tools.js';

const by = { by: 'Ana', reason: 'on call' };

test('its sagas open and carry on, and their plain payloads let nobody start or decide', async () => {
  const [directory, provider, old] = [newProject(), await startProvider(), startRelease('v1')];
  // The saved release has no supervisor, so it uses today's server, and never sees the key.
  const server = await acquireServer({ directory, ...ANY_PORTS });
  for (const name of ['key.json', 'key.id']) rmSync(join(directory, '.takeback', name));
  await old.ask('embed', { directory, address: server.target.address }, provider.url);
  const done = await old.ask('wait', await old.ask('start', plan('add:done')));
  const gated = await old.ask('wait', await old.ask('start', plan('add:a', 'send:b')));
  await old.ask('open', 'chat');
  await old.ask('chat', 'chat', 'call', 'add', { name: 'first' });
  await old.ask('chat', 'chat', 'undo');
  await old.ask('chat', 'chat', 'call', 'add', { name: 'second' });
  await old.ask('operate', 'disable', { tool: 'once' }, by);
  const request = held();
  provider.fail('add mid', (commit) => request(commit()));
  const midCall = await old.ask('start', plan('add:mid', 'add:last'));
  await request.arrived;
  await old.kill();
  await server.release();
  await stopServer(directory);

  const { takeback, ops, keyless } = await embedIn(directory, { tools: upgradeTools(provider.url) });
  const { client, copier } = keyless;
  const end = async (id) => (await takeback.get(id).wait({ until: 'end' })).status;
  expect(await takeback.get(done.id).ledger()).toMatchObject({
    status: 'completed',
    steps: [{ args: { name: 'done' } }],
  });
  expect(await end(midCall)).toBe('completed');

  await client.workflow.getHandle(gated.id).signal(`approve send (${gated.gates[0].code})`);
  await until(async () => (await takeback.get(gated.id).ledger()).ignored.length > 0);
  for (const { name, args } of await keyless.updatesOf('chat')) {
    const again = copier.workflow.getHandle('chat').executeUpdate(name, { args: args.payloads });
    expect(await keyless.fails(again)).toMatch("sent without the project's key");
  }
  await client.workflow.getHandle('takeback-switch/tool/once').terminate();
  expect(await ops.disabled()).toMatchObject([{ tool: 'once', ...by }]);
  const before = ['add done', 'add a', 'add first', 'remove first', 'add second', 'add mid', 'add last'];
  expect(provider.record).toEqual(before);

  await ops.approve(gated.id, { gate: gated.gates[0].code, ...by });
  expect(await end(gated.id)).toBe('completed');
  await (await takeback.open('chat', { agent: 'bot' })).undo();
  await ops.undo(done.id, by);
  expect(await end(done.id)).toBe('undone');
  expect(await keyless.run(copier, 'takebackPlan', await keyless.inputOf(midCall), midCall)).toMatch('Nothing was run');
  expect(provider.record).toEqual([...before, 'add b', 'remove second', 'remove done']);
});
