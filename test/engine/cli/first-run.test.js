// What a new user reads first: a conflict with the config that `init` writes, and the summary of `takeback mcp`.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { operator } from 'takeback/operator';
import { testClient } from 'takeback/testing';
import ts from 'typescript';
import { expect, onTestFinished, test } from 'vitest';
import { summaryOf } from '../../../dist/apps/cli/mcp-summary.js';
import { STARTER } from '../../../dist/apps/cli/starter.js';
import { changed } from '../../support/comparison.js';

async function starter(content) {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [file, note] = [join(folder, 'config.mjs'), join(folder, 'notes', 'todo.md')];
  const library = new URL('../../../dist/contract/index.js', import.meta.url);
  const source = STARTER.config(false).replace("from 'takeback'", `from '${library}'`);
  writeFileSync(file, ts.transpile(source, { module: 'esnext', target: 'esnext' }));
  mkdirSync(join(folder, 'notes'));
  writeFileSync(note, content);
  const takeback = await testClient((await import(file)).default);
  const live = await takeback.open('chat');
  await live.call('notes.write', { name: 'todo.md', text: 'new' });
  return { takeback, live, note };
}

test("the starter's conflict shows the note as text", async () => {
  const { takeback, live, note } = await starter('old');
  writeFileSync(note, 'mine');
  await live.undo();
  const { stuck } = await takeback.get('chat').ledger();
  expect(stuck.discrepancy).toContain('The call left "new", its undo would restore "old", and the state is now "mine"');
  expect(readFileSync(note, 'utf8')).toBe('mine');

  writeFileSync(note, Buffer.from('Ren\xe9e\n', 'latin1'));
  const [{ byAgent, since }] = (await operator(takeback).compare('chat')).parts;
  expect([changed(byAgent), changed(since)]).toEqual([
    ['-old', '+new'],
    ['-new', '+Renée'],
  ]);
});

test.each([
  ['Latin-1', Buffer.from('Ren\xe9e\r\n', 'latin1')],
  ['UTF-8 with a byte-order mark', Buffer.from('\ufeffRenée')],
  ['empty', Buffer.alloc(0)],
])('the starter restores each byte of a note that is %s', async (_name, bytes) => {
  const { live, note } = await starter(bytes);
  await live.undo();
  expect(readFileSync(note)).toEqual(bytes);
});

test('a server whose contract decides by the call is not said to lack undos', () => {
  const tools = [() => 'compensable', () => 'read', 'irreversible', 'read'].map((reversibility) => ({ reversibility }));
  expect(summaryOf('git', tools, 'command')).toEqual([
    'takeback: git has 4 tools: 2 undoable where the call allows it (any other write asks for approval), ' +
      '1 with no undo (a call asks for approval), 1 read-only.',
  ]);
});
