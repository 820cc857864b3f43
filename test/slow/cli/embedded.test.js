import { mkdirSync, readdirSync } from 'node:fs';
import { connect } from 'takeback/client';
import { expect, onTestFinished, test } from 'vitest';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { Project, until } from '../../support/cli/project.js';

function newProject(options) {
  const project = new Project(options);
  onTestFinished(() => project.remove());
  return project;
}

test('a saga at a gate outlives every command, and approve carries it on', async () => {
  const project = newProject();
  const plan = project.plan(['file.write', 'mail.send', 'file.write']);
  const run = await project.json(['run', plan.file]);
  expect(run.code).toBe(4);
  expect(run.stderr).toContain('noise from a tool');

  const config = project.read('takeback.config.mjs');
  project.write('takeback.config.mjs', 'this is not JavaScript');
  const { document } = await project.json(['show', plan.id]);
  expect(document).toMatchObject({ status: 'awaiting-approval', gates: run.document.gates });
  project.write('takeback.config.mjs', config);

  const approve = await project.json(['approve', plan.id, '--gate', document.gates[0].code, '--by', 'Ana']);
  expect(approve).toMatchObject({ code: 0, document: { status: 'completed' } });
  expect(plan.world()).toEqual(['x', 'x', 'x']);
});

async function interruptedRun() {
  const project = newProject();
  const plan = project.plan(['until.released', 'file.write']);
  const run = project.terminal(['run', plan.file]);
  await until(() => expect(project.read(`${plan.paths[0]}.started`)).toBe('x'));
  await run.answer('running:', '\x03');
  await run.answer('To cancel it', '');
  project.write(`${plan.paths[0]}.released`, 'x');
  expect((await run.done).code).toBe(130);
  expect(plan.world()).toEqual(['x', null]);
  return { project, plan, paste: (line) => project.paste(run.screen().replaceAll('\r', ''), line) };
}

test('Ctrl-C lets the running call finish, and the printed command carries the saga on', async () => {
  const { plan, paste } = await interruptedRun();
  expect((await paste(/To carry on/)).code).toBe(0);
  expect(plan.world()).toEqual(['x', 'x']);
});

test('a cancel after Ctrl-C reaches the saga before its next step is sent', async () => {
  const { project, plan, paste } = await interruptedRun();
  expect((await paste(/To cancel it/)).code).toBe(0);
  const { steps, decisions } = (await project.json(['show', plan.id])).document;
  expect(steps[1].attempts).toEqual([]);
  expect(decisions).toMatchObject([{ action: 'cancel', via: 'signal' }]);
  expect(plan.world()).toEqual([null, null]);
});

test.each([
  ['cancel', 'undone'],
  ['undo', 'undone'],
  ['pause', 'paused'],
])('%s reaches a plan that no worker has begun before its first step is sent', async (action, status) => {
  const project = newProject();
  const plan = project.plan(['busy.once']);
  const server = await acquireServer({ directory: project.directory, port: 0, uiPort: 0 });
  const takeback = await connect({ address: server.target.address });
  try {
    await takeback.start(project.read(plan.file));
    const { document } = await project.json([action, plan.id, '--by', 'Ana']);
    expect(document).toMatchObject({ status, decisions: [{ action, by: 'Ana', via: 'signal' }] });
    expect(document.steps.flatMap(({ attempts }) => attempts)).toEqual([]);
    expect(project.read(`${plan.paths[0]}.tried`)).toBeNull();
  } finally {
    await takeback.disconnect();
    await server.release();
  }
});

test('dev serves the console, the Temporal UI and other commands until it is interrupted', async () => {
  const project = newProject();
  const dev = project.start(['dev', '--json']);
  const { uiUrl, consoleUrl, temporalUiUrl } = await until(() => JSON.parse(dev.stdout));
  expect(await (await fetch(consoleUrl)).text()).toContain('<title>takeback</title>');
  expect(temporalUiUrl).toBe(`${uiUrl}/namespaces/default/workflows${new URL(consoleUrl).hash}`);
  await until(async () => expect(await (await fetch(temporalUiUrl)).text()).toContain('sveltekit'));
  const plan = project.plan(['file.write']);
  expect((await project.run(['run', plan.file])).code).toBe(0);
  expect(plan.world()).toEqual(['x']);
  dev.child.kill('SIGINT');
  expect((await dev.done).code).toBe(0);
  await until(() => expect(fetch(uiUrl)).rejects.toThrow());
});

test('init never overwrites a file', async () => {
  const project = newProject({ config: false });
  project.write('plan.json', 'mine');
  const first = await project.json(['init']);
  expect(first.document).toEqual({ written: ['takeback.config.ts', 'gated-plan.json'], kept: ['plan.json'] });
  expect(project.read('plan.json')).toBe('mine');
  expect((await project.json(['check', 'gated-plan.json'])).document).toMatchObject({ valid: true, warnings: [] });

  project.write('takeback.config.ts', 'mine');
  expect((await project.json(['init'])).document.written).toEqual([]);
  expect(project.read('takeback.config.ts')).toBe('mine');
});

test('the demo runs by itself on its own server, and leaves nothing behind', async () => {
  const project = newProject({ config: false });
  mkdirSync(project.path('tmp'));
  const env = { TMPDIR: project.path('tmp'), TEMPORAL_ADDRESS: '127.0.0.1:1' };
  const { code, stdout, stderr } = await project.run(['demo'], { env });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/upgrade-acme completed[^]*\$42\.00 \(1 charge\)/);
  expect(stdout).toMatch(/upgrade-globex undone[^]*\$0\.00 \(1 charge, 1 refund\)/);
  expect(readdirSync(project.directory)).toEqual(['tmp']);
  expect(readdirSync(project.path('tmp')).filter((name) => name.startsWith('takeback-demo'))).toEqual([]);
});
