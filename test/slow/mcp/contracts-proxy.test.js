// Each official server through `takeback mcp -- COMMAND`, with no config.
import { expect, inject, onTestFinished, test } from 'vitest';
import { world } from '../../support/toolkits/files-world.js';
import { commandOf, GRAPH, memoryIn, unordered } from '../../support/mcp/contracts-servers.js';
import { launch } from '../../support/mcp/host.js';

async function hostIn({ base }, command, more) {
  const { address, namespace } = inject('temporal');
  const env = { ...process.env, ...more, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  const host = await launch(['--', ...command], { cwd: base, env: { ...env, TAKEBACK_DATA_DIR: `${base}/data` } });
  onTestFinished(() => host.client.close());
  return host;
}

async function writeAndUndo(host, [tool, args], observe) {
  const start = observe();
  const poll = { timeout: 90_000 };

  expect((await host.call(tool, args)).isError).toBeFalsy();
  await expect.poll(observe, poll).not.toEqual(start);
  expect((await host.call('undo_last_action')).isError).toBeFalsy();
  await expect.poll(observe, poll).toEqual(start);
}

test(
  'the filesystem server: an overwritten file comes back, and a read of the config is refused',
  { timeout: 240_000 },
  async () => {
    const made = world();
    made.put('project/takeback.config.mjs', 'export default { password: "hunter2" };');
    const host = await hostIn(made, commandOf('filesystem', made.root));
    await writeAndUndo(host, ['write_file', { path: 'logo.png', content: 'gone' }], made.observe);

    // Other reads go straight to the server, with no saga.
    const read = async (path) =>
      JSON.stringify(await host.client.callTool({ name: 'read_text_file', arguments: { path } }));
    expect(await read('project/readme.md')).toContain('# Project');
    const refusal = await read('project/takeback.config.mjs');
    expect([refusal.includes('reserved for takeback'), refusal.includes('hunter2')]).toEqual([true, false]);
  },
);

test('undo_last_action brings back an entity and its relations', { timeout: 240_000 }, async () => {
  const made = world();
  made.put('memory.jsonl', GRAPH);
  const call = ['delete_entities', { entityNames: ['Acme'] }];
  await writeAndUndo(await hostIn(made, commandOf('memory'), memoryIn(made.root)), call, () =>
    unordered(made.text('memory.jsonl')),
  );
});
