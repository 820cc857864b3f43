// Programs with different tools share a task queue, as two embed() scripts in one project do.
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineTool } from 'takeback';
import { files } from 'takeback/files';
import { http } from 'takeback/http';
import { postgres, sqlite } from 'takeback/sql';
import { takebackWorkerOptions } from 'takeback/worker';
import { expect, onTestFinished, test } from 'vitest';
import { serve, silent, unique } from '../../support/harness.js';

const by = { by: 'Ana' };
const write = (path) => ({ tool: 'files.write', args: { path, content: 'x' } });
const note = (run) => defineTool({ name: 'note', reversibility: 'read', run });

function twoRoots() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'takeback-routing-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return ['mine', 'other'].map((name) => (mkdirSync(join(folder, name)), join(folder, name)));
}

test("calls, plans and undos reach their own program's root and tools, in one attempt", async () => {
  const [[root, otherRoot], taskQueue] = [twoRoots(), unique('shared')];
  await serve({ taskQueue, tools: files({ root: otherRoot }) });
  const { takeback } = await serve({ taskQueue, tools: [...files({ root }), note(() => 'mine')] });
  const ends = await Promise.all(
    Array.from({ length: 6 }, async (_, n) => {
      const live = await takeback.open(unique('live'));
      const { tool, args } = write(`live-${n}`);
      const calls = [await live.call(tool, args), await live.call('note', {})];
      const { steps } = await (await takeback.start([write(`plan-${n}`), { tool: 'note' }])).wait();
      return { live, steps: [...calls, ...steps] };
    }),
  );
  const outcomes = ends.flatMap(({ steps }) => steps.map(({ attempts }) => attempts.map(({ outcome }) => outcome)));
  expect(outcomes).toEqual(Array(24).fill(['ok']));
  expect([readdirSync(root).length, readdirSync(otherRoot)]).toEqual([12, []]);

  await Promise.all(ends.map(({ live }) => live.undo()));
  expect(readdirSync(root).sort()).toEqual([0, 1, 2, 3, 4, 5].map((n) => `plan-${n}`));
});

test('an undo says which target it waits for, and a new version of the tool takes it', async () => {
  const [[root, otherRoot], taskQueue] = [twoRoots(), unique('shared')];
  const first = await serve({ taskQueue, queueTimeout: '3s', tools: files({ root }) });
  const { id } = await (await first.takeback.start([write('a')])).wait();
  await first.takeback.disconnect();

  const { takeback, ops } = await serve({ taskQueue, tools: files({ root: otherRoot }) });
  await ops.undo(id, by);
  const { stuck } = await takeback.get(id).wait();
  expect(stuck.discrepancy).toContain(`has the tool files.write for ${root} (one has it for ${otherRoot})`);
  expect(readdirSync(root)).toEqual(['a']);

  const changed = files({ root }).map((tool) => ({ ...tool, timeout: '45s', guards: { new: () => false } }));
  await serve({ taskQueue, tools: changed });
  await ops.retry(id, by);
  expect([(await takeback.get(id).wait()).status, readdirSync(root)]).toEqual(['undone', []]);
});

test("a toolkit's target names its place, and no credential", () => {
  const tables = ['people'];
  const toolkits = [
    postgres({ url: 'postgres://app:hunter2@127.0.0.1/shop?sslmode=require', tables }),
    sqlite({ file: 'shop.db', tables }),
    http({ origin: 'http://127.0.0.1:9/v1/', calls: { list: { method: 'GET', path: '/items' } } }),
  ];
  expect(toolkits.map((tools) => [...new Set(tools.map(({ target }) => target))])).toEqual([
    ['postgres://127.0.0.1:5432/shop'],
    [`sqlite:${join(process.cwd(), 'shop.db')}`],
    ['http://127.0.0.1:9/v1'],
  ]);
});

test.each(['note', 'undo:note', 'default', 'takeback:check'])("a user's activity named %s is refused", async (name) => {
  const options = { taskQueue: 'orders', logger: silent, activities: { ship: () => null, [name]: () => null } };
  await expect(takebackWorkerOptions({ tools: [note(() => null)] }, options)).rejects.toMatchObject({
    code: 'invalid-config',
    message: expect.stringContaining(`: ${name}. Rename`),
  });
});
