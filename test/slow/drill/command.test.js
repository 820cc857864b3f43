import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { held, plan, startProvider } from '../../support/provider.js';
import { folder } from '../../support/drill/files.js';

const MAIN = fileURLToPath(new URL('../../../dist/apps/cli/main.js', import.meta.url));

/** `observe` reads a variable of the config's, so it sees the tools' work only if the file is run once. */
const config = (url, { undo, observe }) => `
import { defineConfig, defineTool } from 'takeback';
const items: Record<string, string> = {};
const ask = (op, { args, key }) => fetch('${url}', { method: 'POST', body: JSON.stringify({ op, ...args, key }) });
const add = defineTool({
  name: 'add',
  reversibility: 'compensable',
  idempotency: 'key',
  run: async (call) => (await ask('add', call), void (items[call.key] = call.args.name)),
  undo: async (call) => ${undo ? "(await ask('remove', call), delete items[call.forwardKey])" : 'undefined'},
});
const send = defineTool({ name: 'send', reversibility: 'irreversible', run: (call) => ask('add', call) });
${observe ? 'export const observe = () => Object.values(items);' : ''}
export default defineConfig({ tools: [add, send], gates: { review: 'add' } });
`;

function drill(provider, { undo = true, observe = true, source, steps = plan('add:a', 'send:mail') }, ...flags) {
  const { directory } = folder({
    'takeback.config.ts': source ?? config(provider.url, { undo, observe }),
    'plan.json': JSON.stringify(steps),
  });
  let child;
  const ended = new Promise((resolve) => {
    const options = { cwd: directory, env: { ...process.env, FORCE_COLOR: '0' } };
    child = execFile(process.execPath, [MAIN, 'drill', 'plan.json', ...flags], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
  return Object.assign(ended, { child });
}

test('prints the table, what it left out and the gates that it passed', async () => {
  const provider = await startProvider();
  const { code, stdout } = await drill(provider, {});
  expect(stdout).toMatch(/^a +add( +ok){6}$/m);
  expect(stdout).toContain('mail (send): it is irreversible');
  expect(stdout).toContain('a (add): the rule "review" asks for it');
  expect(code).toBe(0);
  expect(provider.record).toContain('add a');
  expect(provider.record).not.toContain('add mail');
  expect(provider.items).toEqual([]);
});

test("spells out a difference, keeps an agent's text inert, and exits 5", async () => {
  const steps = [{ id: 'a', tool: 'add', args: { name: '\u009b2J' } }];
  const { code, stdout } = await drill(await startProvider(), { undo: false, steps });
  expect(stdout).toContain('a (add), under fail-after');
  expect(stdout).toContain('observe()[0]: before nothing, after "\\u009b2J"');
  expect(stdout).toContain('Likely cause: The undo does nothing.');
  expect(stdout).toContain('Left behind');
  expect(stdout).not.toContain('\u009b');
  expect(code).toBe(5);
});

test('exits 4 when it could not observe, and 2 for a bad plan', async () => {
  const provider = await startProvider();
  const blind = await drill(provider, { observe: false }, '--json');
  expect([blind.code, JSON.parse(blind.stdout).verdict]).toEqual([4, 'incomplete']);
  const bad = await drill(provider, { steps: plan('nope:a') }, '--json');
  expect([bad.code, JSON.parse(bad.stdout).error.code]).toEqual([2, 'invalid-plan']);
});

test('Ctrl-C finishes the unwind in hand', async () => {
  const provider = await startProvider();
  const call = held();
  provider.fail('add a', call);
  const running = drill(provider, {}, '--json');
  await call.arrived;
  running.child.stderr.once('data', call.release);
  running.child.kill('SIGINT');
  const { code, stdout } = await running;
  expect([code, JSON.parse(stdout).verdict]).toEqual([130, 'interrupted']);
  expect(provider.record).toEqual(['add a', 'remove a']);
});

test('takes `webhooks` from the config, and prints a second table for a deferred tool', async () => {
  const source = `import { deferred } from 'takeback';
    const items = new Set();
    let takeback;
    export const observe = () => [...items];
    export const webhooks = (given) => void (takeback = given);
    function run({ key, completionToken }) {
      setTimeout(() => (items.add(key), takeback.complete(completionToken, { result: key })), 10);
      return deferred({ within: '1h' });
    }
    const undo = ({ result }) => void items.delete(result);
    export default { tools: [{ name: 'add', reversibility: 'compensable', idempotency: 'key', run, undo }] };`;
  const { code, stdout } = await drill(undefined, { source, steps: plan('add:a') });
  expect(stdout).toMatch(/^a +add( +ok){6}\n\nstep +tool +lose-completion\na +add +needs a person$/m);
  expect(code).toBe(0);
});
