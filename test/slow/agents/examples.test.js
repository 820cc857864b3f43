import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { node22, runScript, SCRIPT_TIMEOUT, withoutNode22 } from '../../support/agents/run-script.js';

vi.setConfig({ testTimeout: SCRIPT_TIMEOUT });

const WHOLE = 'Files: apollo, apollo/budget.csv, apollo/plan.md';
const CONFIRM = expect.stringMatching(/^Confirm: Delete .*apollo/);
const DELETE_AND_UNDO = [
  ...[expect.stringMatching(/^Agent: Done, and it can be undone/), 'Files: none'],
  ...['User: Undo that.', expect.stringMatching(/^Agent: Undone/), WHOLE],
];

/** Runs an example, and checks that the project is whole at its end. */
async function runExample(node, name) {
  const [first, ...lines] = (await runScript(node, `examples/${name}/main.js`)).trim().split('\n');
  const read = (path) => readFileSync(join(first.replace('Working in ', ''), path), 'utf8');
  expect([read('projects/apollo/plan.md'), read('projects/apollo/budget.csv')]).toEqual([
    'Go to the moon.\n',
    'rocket,100\n',
  ]);
  return { lines, read };
}

async function deletesAndUndoes(node, name) {
  const { lines } = await runExample(node, name);
  expect(lines).toEqual(['User: Delete the project.', CONFIRM, ...DELETE_AND_UNDO]);
}

test.each(['langgraph', 'openai', 'anthropic'])('%s: a confirmed delete is undone', (name) =>
  deletesAndUndoes(process.execPath, name),
);

test('ai: a confirmed delete is undone, and a late outcome reaches the conversation', async () => {
  const { lines, read } = await runExample(process.execPath, 'ai');
  expect(lines).toEqual([
    ...['User: Delete the project.', CONFIRM, ...DELETE_AND_UNDO],
    ...['User: Tell the team that Apollo stays.', expect.stringContaining("an operator's approval"), WHOLE],
    expect.stringMatching(/^Agent: Done.*Apollo stays/),
  ]);
  expect(read('announcements.txt')).toBe('Apollo stays\n');
});

describe.skipIf(withoutNode22('the OpenAI Agents SDK'))('the OpenAI Agents SDK', () => {
  test('a confirmed delete is undone', () => deletesAndUndoes(node22, 'openai-agents'));

  test('by voice: "delete the project", a plain spoken yes, "undo that", and the files are back', async () => {
    const { lines } = await runExample(node22, 'voice');
    const asked = ['User: Delete the project.', expect.stringMatching(/^Agent: Delete .*apollo.*\?$/)];
    expect(lines).toEqual([
      ...[...asked, 'User: Yes, but wait.', expect.stringContaining('not approved'), WHOLE],
      ...[...asked, 'User: Yes, go ahead.', ...DELETE_AND_UNDO],
    ]);
  });

  test('a call id that comes again is a new call, and a yes counts only for the preview that was shown', async () => {
    const lines = (await runScript(node22, 'test/support/agents/same-id.js')).trim().split('\n');
    expect(lines).toEqual(['done 1', 'done 2', 'undone 1', 'undone 0', 'awaiting-confirmation 10']);
  });

  test('tools whose names the SDK would merge are all served, and a key that it dropped stops the call', async () => {
    const lines = (await runScript(node22, 'test/support/agents/renamed.js')).trim().split('\n');
    expect(lines).toEqual([
      ...['done close-account', 'done close_account', 'done close.account-now', 'done close-account'],
      ...['done close_account', 'stopped', 'stopped', 'unparsed'],
    ]);
  });

  test('a standing approval confirms no call', async () => {
    const lines = (await runScript(node22, 'test/support/agents/always-approve.js')).trim().split('\n');
    expect(lines.slice(1)).toEqual(['awaiting-confirmation', WHOLE]);
  });
});
