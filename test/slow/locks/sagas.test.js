// Sagas that write to the same things take turns.
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineTool } from 'takeback';
import { files } from 'takeback/files';
import { workspace } from 'takeback/workspace';
import { expect, onTestFinished, test } from 'vitest';
import { reaches, serve, unique } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

test("other sagas' writes and undos in a tree wait for a workspace operation on it", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-locks-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const root = mkdtempSync(join(folder, 'site-'));
  const [started, finish] = [gate(), gate()];
  const build = workspace({ root, cacheDir: join(folder, 'cache') }).tool({
    name: 'build',
    run: () => (started.open(), finish),
  });
  const [builder, writer] = await Promise.all([serve({ tools: [build] }), serve({ tools: files({ root }) })]);
  const write = (path) => writer.takeback.start([{ tool: 'files.write', args: { path, content: 'mine' } }]);
  const earlier = await write('old.md');
  await earlier.wait();

  const building = await builder.takeback.start([{ tool: 'build' }]);
  await started;
  const later = await write('new.md');
  await writer.ops.undo(earlier.id, { by: 'Ana' });
  await reaches(later, ({ steps }) => steps[0]?.attempts[0]?.cause === 'locked');
  expect(['old.md', 'new.md'].map((name) => existsSync(join(root, name)))).toEqual([true, false]);
  finish.open();

  const ends = await Promise.all([building, later, earlier].map((saga) => saga.wait()));
  expect(ends.map(({ status }) => status)).toEqual(['completed', 'completed', 'undone']);
  await builder.ops.undo(building.id, { by: 'Ana' });
  await building.wait();
  expect([existsSync(join(root, 'old.md')), readFileSync(join(root, 'new.md'), 'utf8')]).toEqual([false, 'mine']);
});

test.each(['key', 'natural', 'none'])(
  "with idempotency %s, each saga's snapshot is what it replaced",
  async (idempotency) => {
    let count = 0;
    const add = defineTool({
      name: 'add',
      reversibility: 'compensable',
      idempotency,
      resources: [unique('count')],
      snapshot: () => count,
      run: ({ before }) => sleep(50).then(() => (count = before + 1)),
      undo: ({ before }) => void (count = before),
    });
    const { takeback } = await inMemory({ tools: [add] });
    const ends = await Promise.all(
      Array.from({ length: 6 }, async () => (await takeback.start([{ tool: 'add' }])).wait()),
    );
    expect(ends.map(({ steps }) => steps[0].before).sort()).toEqual([0, 1, 2, 3, 4, 5]);
    expect(count).toBe(6);
  },
);

test('a resend under its key waits for no lock, and frees that of its unanswered attempt', async () => {
  let requests = 0;
  const charge = defineTool({
    name: 'charge',
    reversibility: 'compensable',
    idempotency: 'key',
    resources: [unique('customer')],
    run: () => (++requests === 1 ? Promise.reject(new Error('the answer was lost')) : null),
    undo: () => null,
  });
  const { takeback } = await inMemory({ tools: [charge] });
  const outcomes = async () =>
    (await (await takeback.start([{ tool: 'charge' }])).wait()).steps[0].attempts.map(({ outcome }) => outcome);
  expect([await outcomes(), await outcomes()]).toEqual([['unknown', 'ok'], ['ok']]);
});
