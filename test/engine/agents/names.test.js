// A name that takeback offers must not lead to the wrong thing.
import { agentSession } from 'takeback/agents';
import { files } from 'takeback/files';
import { testClient } from 'takeback/testing';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { folderWith } from '../../support/embedded/processes.js';
import { inMemory } from '../../support/in-memory.js';

const write = (path) => ({ tool: 'files_write', args: { path, content: path } });

async function open() {
  const root = folderWith();
  const config = { tools: files({ root }) };
  const { takeback, ops } = await inMemory(config);
  const live = await takeback.open('chat', { agent: 'bot' });
  const session = agentSession(live, config);
  let calls = 0;
  const call = (name, args = {}) => session.call(name, args, { callId: `call-${calls++}` });
  return { live, ops, call, names: () => readdirSync(root).filter((name) => name.endsWith('.txt')) };
}

test("an id in a plan's result undoes that step, and no earlier call", async () => {
  const { call, names } = await open();
  await call('files_write', write('earlier.txt').args);
  const { result } = await call('run_plan', { steps: [write('a.txt'), { id: 'mine', ...write('b.txt') }] });
  expect(result).toMatchObject({ mine: { path: 'b.txt' } });
  const id = Object.keys(result).find((key) => result[key].path === 'a.txt');
  await call('undo_action', { id });
  expect(names()).toEqual(['b.txt', 'earlier.txt']);
});

test("a redo's result names its new steps", async () => {
  const { call, names } = await open();
  await call('run_plan', { steps: [write('a.txt'), write('b.txt')] });
  await call('undo_last_action');
  const { result } = await call('redo_action');
  expect(Object.keys(result)).toEqual(['step-3', 'step-4']);
  await call('undo_action', { id: 'step-4' });
  expect(names()).toEqual(['a.txt']);
});

test('a failed plan does not blame an earlier call', async () => {
  const { call } = await open();
  for (const path of ['x.txt', 'y.txt']) await call('files_write', write(path).args);
  const edit = { tool: 'files_edit', args: { path: 'a.txt', oldText: 'absent', newText: '' } };
  const { status, message } = await call('run_plan', { steps: [write('a.txt'), edit] });
  expect(status).toBe('stopped');
  expect(message).not.toMatch(/step-[12]\b/);
});

test('the opposite of a word is not offered as its spelling', async () => {
  const start = async (reversibility) => testClient({ tools: [{ name: 'move', reversibility, run() {} }] });
  await expect(start('reversible')).rejects.toThrow(/"compensable".*got "reversible"$/m);
  await expect(start('ireversible')).rejects.toThrow('did you mean "irreversible"?');
});
