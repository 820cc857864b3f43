import { existsSync, readFileSync } from 'node:fs';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { commandsOf } from '../../../dist/apps/cli/program.js';
import { BIN, Project, until } from '../../support/cli/project.js';

const project = new Project();
afterAll(() => project.remove());

test('help loads no package but commander, and the manual has every command and flag', async () => {
  const hook = `export function resolve(name, context, next) {
    if (!/^(\\.|file:|node:|commander$)/.test(name)) throw new Error('loaded ' + name);
    return next(name, context);
  }`;
  project.write('hook.mjs', hook);
  project.write('register.mjs', `(await import('node:module')).register('./hook.mjs', import.meta.url);`);
  const help = await project.spawn(process.execPath, ['--import', './register.mjs', BIN, '--help']).done;
  expect(help).toMatchObject({ code: 0, stderr: '' });

  const manual = readFileSync(new URL('../../../docs/reference/cli.md', import.meta.url), 'utf8');
  const names = [...help.stdout.matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name).filter((name) => name !== 'help');
  expect(names).toEqual(expect.arrayContaining(['init', 'run', 'approve', 'undo']));
  const { commands } = commandsOf();
  for (const name of names) {
    expect(manual).toContain(`\`takeback ${name}`);
    const text = commands.find((command) => command.name() === name).helpInformation();
    for (const [flag] of text.matchAll(/--[a-z-]+/g)) expect(manual).toContain(flag);
  }
  expect(await project.run(['undo', '--help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('--force') });
});

test.each([
  [['aprove', 'x'], 'Did you mean approve?'],
  [['run', 'plan.json', '--agnet', 'bot'], 'Did you mean --agent?'],
  [['list', '--status', 'done'], 'completed'],
  [['list', '--limit', '0'], 'whole number'],
  [['run', 'missing.json'], 'missing.json: there is no such file'],
  [['run', 'missing.json', '--context', '[1]'], '--context'],
  [['show', 'x', '--config', 'missing.ts'], 'missing.ts'],
  [['approve', 'x', '--by', 'Ana'], '--gate CODE'],
  [['reject', 'x', '--gate', 'abc', '--by', 'Ana'], '--reason TEXT'],
  [['reject', 'x', '--gate', 'abc', '--by', 'NAME', '--reason', 'TEXT'], 'placeholder in --by NAME and --reason TEXT'],
  [['resolve', 'x', '--as', 'happened', '--by', 'Ana', '--reason', 'seen', '--result', '{'], '--result takes JSON'],
])('%j is refused with exit code 2, as JSON and in words', async (args, advice) => {
  const { code, document, stderr } = await project.json(args);
  expect(code).toBe(2);
  expect(document.error.message).toContain(advice);
  expect(stderr).toContain(advice);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(existsSync(project.path('.takeback'))).toBe(false);
});

test('an invalid plan gets every fault in a ledger, and starts no server', async () => {
  const plan = { id: 'bad', steps: [{ tool: 'file.wrte' }, { tool: 'file.write', args: { name: 7 } }] };
  const { code, document } = await project.json(['run', '-'], { input: JSON.stringify(plan) });
  expect(code).toBe(2);
  expect(document).toMatchObject({ format: 2, id: 'bad', status: 'invalid', steps: [], gates: [], remaining: [] });
  expect(document.faults.map(({ path }) => path)).toEqual(['steps[0].tool', 'steps[1].args.name']);
  expect(existsSync(project.path('.takeback'))).toBe(false);
});

test('a plan that never ends is refused', async () => {
  const run = project.start(['run', '-', '--json']);
  run.child.stdin.write(Buffer.alloc(129 * 1024 * 1024, ' '));
  const { code, stdout } = await run.done;
  expect(code).toBe(2);
  expect(JSON.parse(stdout)).toMatchObject({
    status: 'invalid',
    faults: [{ message: expect.stringContaining('128 MiB') }],
  });
});

test('check warns of an irreversible step before a fallible one, and runs nothing', async () => {
  const plan = project.plan(['mail.send', 'file.write']);
  const { code, document } = await project.json(['check', plan.file]);
  expect(code).toBe(0);
  expect(document).toMatchObject({
    valid: true,
    faults: [],
    warnings: [{ path: expect.stringContaining('steps[0]') }],
  });
  expect(plan.world()).toEqual([null, null]);

  const truncated = await project.run(['check', '-'], { input: '{"steps": [' });
  expect(truncated.code).toBe(2);
  expect(truncated.stdout).toContain('line 1');
});

test('tools says what a tool cannot guarantee', async () => {
  const { document } = await project.json(['tools']);
  const [limit] = document.find(({ name }) => name === 'answer.lost').cannotGuarantee;
  const { stdout } = await project.run(['tools', 'answer.lost']);
  expect(stdout).toContain(limit);
  expect(stdout).not.toContain('mail.send');
  expect((await project.run(['tools', 'cart.empty'])).stdout).toMatch(/confirm +The end user must say yes/);
});

test('in a CommonJS package, init writes a config that has no import.meta, and loads', async () => {
  const fresh = new Project({ config: false });
  onTestFinished(() => fresh.remove());
  fresh.write('package.json', '{ "name": "shop" }');
  await fresh.run(['init']);
  expect(fresh.read('takeback.config.ts')).not.toContain('import.meta');
  expect(await fresh.json(['check', 'plan.json'])).toMatchObject({ code: 0, document: { valid: true } });
});

test('a reader that goes away causes no error', async () => {
  const run = project.start(['--help']);
  run.child.stdout.destroy();
  expect(await run.done).toMatchObject({ code: 0, stderr: '' });
});

test('Ctrl-C while the config loads says so, and starts no server', async () => {
  project.write('slow.mjs', `console.error('loading');\nawait new Promise((done) => setTimeout(done, 60_000));`);
  const run = project.start(['run', project.plan(['file.write']).file, '--config', 'slow.mjs', '--json']);
  await until(() => expect(run.stderr).toContain('loading'));
  run.child.kill('SIGINT');
  expect(await run.done).toMatchObject({ code: 130, stderr: expect.stringContaining('Interrupted') });
  expect(JSON.parse(run.stdout).error.code).toBe('interrupted');
  expect(existsSync(project.path('.takeback'))).toBe(false);
});

test('a misspelt import fails the check, even if only an undo uses it, and an undefined export does not', async () => {
  project.write('names.ts', 'export interface Note {}\nexport const unset = undefined;');
  const check = (name) => {
    project.write(
      `${name}.ts`,
      `import { Note, unset } from './names.js';
      import { ${name} } from 'node:fs/promises';
      const undo = (_: Note) => ${name}(unset);
      export default { tools: [{ name: 'a', reversibility: 'compensable', run() {}, undo }] };`,
    );
    return project.run(['check', '-', '--config', `${name}.ts`], { input: 'tool: a' });
  };
  expect(await check('unlink')).toMatchObject({ code: 0 });
  expect(await check('unlnk')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('unlnk.ts:2: node:fs/promises has no export named "unlnk"'),
  });
});
