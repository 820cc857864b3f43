// Each official server through `takeback mcp -- COMMAND`, with no config.
import { expect, inject, onTestFinished, test } from 'vitest';
import { world } from '../toolkits/files-world.js';
import { commandOf, GRAPH, memoryIn, unordered } from './contracts-servers.js';
import { launch } from './host.js';

async function hostIn({ base }, command, more) {
  const { address, namespace } = inject('temporal');
  const env = { ...process.env, ...more, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  const host = await launch(['--', ...command], { cwd: base, env: { ...env, TAKEBACK_DATA_DIR: `${base}/data` } });
  onTestFinished(() => host.client.close());
  return host;
}

async function writeAndUndo(made, command, more, [tool, args], observe) {
  const host = await hostIn(made, command, more);
  const start = observe();
  const poll = { timeout: 90_000 };

  expect((await host.call(tool, args)).isError).toBeFalsy();
  await expect.poll(observe, poll).not.toEqual(start);
  expect((await host.call('undo_last_action')).isError).toBeFalsy();
  await expect.poll(observe, poll).toEqual(start);
}

test('undo_last_action brings back a file that the filesystem server overwrote', { timeout: 240_000 }, async () => {
  const made = world();
  const call = ['write_file', { path: 'logo.png', content: 'gone' }];
  await writeAndUndo(made, commandOf('filesystem', made.root), {}, call, made.observe);
});

test(
  'a read of the config is refused, although other reads go straight to the server',
  { timeout: 240_000 },
  async () => {
    const made = world();
    made.put('project/takeback.config.mjs', 'export default { password: "hunter2" };');
    const { client } = await hostIn(made, commandOf('filesystem', made.root));
    const read = async (path) => JSON.stringify(await client.callTool({ name: 'read_text_file', arguments: { path } }));
    expect(await read('project/readme.md')).toContain('# Project');
    const refusal = await read('project/takeback.config.mjs');
    expect([refusal.includes('reserved for takeback'), refusal.includes('hunter2')]).toEqual([true, false]);
  },
);

test('undo_last_action brings back an entity and its relations', { timeout: 240_000 }, async () => {
  const made = world();
  made.put('memory.jsonl', GRAPH);
  const call = ['delete_entities', { entityNames: ['Acme'] }];
  await writeAndUndo(made, commandOf('memory'), memoryIn(made.root), call, () => unordered(made.text('memory.jsonl')));
});
