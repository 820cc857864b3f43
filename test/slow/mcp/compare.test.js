// What an operator is shown of a conflict in an MCP server's state.
import { checkpointed } from 'takeback/mcp';
import { expect, test } from 'vitest';
import { wrapTools } from '../../../dist/toolkits/mcp/tools.js';
import { changed, conflictOf } from '../../support/comparison.js';
import { commandOf, entity, GRAPH, memoryIn, start, toolsOf } from '../../support/mcp/contracts-servers.js';
import { SERVER, shop, using } from '../../support/mcp/folder-world.js';
import { sagas, step, world } from '../../support/toolkits/files-world.js';

test('the filesystem server: the lines of the file', async () => {
  const made = world();
  const desk = await sagas(made, await toolsOf(await start(commandOf('filesystem', made.root), made.base)));
  const edit = step('edit_file', { path: made.at('a.txt'), edits: [{ oldText: 'two', newText: 'agent' }] });
  const { ledger, comparison } = await conflictOf(desk, [edit], () => made.put('a.txt', 'Ben\nagent\n'));
  const [{ name, byAgent, since }] = comparison.parts;
  expect([name, changed(byAgent), changed(since)]).toEqual(['a.txt', ['-two', '+agent'], ['-one', '+Ben']]);
  expect((await desk.undo(ledger, { force: true, step: comparison.step, seen: comparison.seen })).status).toBe(
    'undone',
  );
  expect(made.text('a.txt')).toBe('one\ntwo\n');
});

test('the memory server: the facts', async () => {
  const made = world();
  made.put('memory.jsonl', GRAPH);
  const upstream = await start(commandOf('memory'), made.base, memoryIn(made.root));
  const desk = await sagas(made, await toolsOf(upstream));
  const observations = [{ entityName: 'Hooli', contents: ['Ben knows them'] }];
  const { comparison } = await conflictOf(desk, [step('create_entities', { entities: [entity('Hooli')] })], () =>
    upstream.call('add_observations', { observations }),
  );
  expect(changed(comparison.parts[0].since).join('\n')).toMatch(/^\+.*Ben knows them/m);
  expect(JSON.stringify(comparison.parts)).not.toContain('memory.jsonl');
});

test('a checkpointed folder: the lines of a file, and a database as binary', async () => {
  const made = shop();
  const upstream = await start([...SERVER, made.root], made.base);
  const contract = checkpointed({ path: made.root, undoable: '*', settle: 0 });
  const desk = await sagas(
    made,
    (await wrapTools(upstream, undefined, contract)).map(({ tool }) => tool),
  );
  const file = await conflictOf(desk, [step('append_now', { text: 'agent;' })], () => made.put('notes.txt', 'Ben'));
  expect(file.comparison.parts.map(({ name, since }) => [name, changed(since)])).toEqual([
    ['notes.txt', ['-first;agent;', '+Ben']],
  ]);

  const sell = step('sql', { path: 'shop.db', text: 'DELETE FROM orders WHERE id = 1' });
  const rows = await conflictOf(desk, [sell], () => using(made.at('shop.db'), (db) => db.exec('DELETE FROM orders')));
  expect(rows.comparison.parts).toMatchObject([{ name: 'shop.db', versions: { now: 'a SQLite database (binary)' } }]);
});
