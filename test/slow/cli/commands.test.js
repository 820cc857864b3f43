import { randomUUID } from 'node:crypto';
import { tmpdir, userInfo } from 'node:os';
import { connect } from 'takeback/client';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';

const { address } = inject('temporal');
const project = new Project({ address });
beforeAll(() => project.startWorker());
afterAll(() => project.remove());

describe('run', () => {
  test('takes a plan from stdin, passes on who it acts for, and attaches when run again', async () => {
    const plan = project.plan(['file.write', 'busy.once']);
    const id = `it's ${plan.id}`;
    const args = ['run', '-', '--id', id, '--agent', 'bot', '--user', 'u1', '--context', '{"tenant":7}'];
    const { code, document } = await project.json(args, { input: project.read(plan.file) });
    expect(code).toBe(0);
    expect(document).toMatchObject({ id, status: 'completed' });
    expect(document.steps[0].result).toEqual({ agent: 'bot', user: 'u1', context: { tenant: 7 } });

    const again = await project.run(args, { input: project.read(plan.file) });
    expect(again.code).toBe(0);
    expect(again.stdout).toContain('Attached');
    expect(plan.world()).toEqual(['x', 'x']);

    const other = await project.json(['run', project.plan(['file.write']).file, '--id', id]);
    expect(other).toMatchObject({ code: 2, document: { error: { code: 'id-in-use' } } });
  });

  test.each([(steps) => steps, (steps) => ({ steps })])('keeps the groups of a plan that has no id', async (shape) => {
    const plan = project.plan(['file.write', 'file.write', 'file.write']);
    const [first, ...others] = JSON.parse(project.read(plan.file)).steps;
    const { document } = await project.json(['run', '-'], {
      input: JSON.stringify(shape([first, { parallel: others }])),
    });
    expect(document.steps.map(({ group }) => group)).toEqual([undefined, 2, 2]);
    expect(plan.world()).toEqual(['x', 'x', 'x']);
  });

  test('tells each step, retry and undo once and in order, and exits 3', async () => {
    const plan = project.plan(['file.write', 'busy.once', 'card.decline']);
    const { code, stdout } = await project.run(['run', plan.file]);
    expect(code).toBe(3);
    expect(stdout.match(/^ {2}[✓↻✗↩] .*/gm)).toEqual([
      expect.stringMatching(/✓ s1 .*Write/),
      expect.stringMatching(/↻ s2 .*rate limited/),
      expect.stringMatching(/✓ s2/),
      expect.stringMatching(/✗ s3 .*card declined/),
      expect.stringMatching(/↩ s2 .*acknowledged only/),
      expect.stringMatching(/↩ s1 .*verified/),
    ]);
    expect(plan.world()).toEqual([null, null, null]);
  });

  test("names a tool's queue that has no worker, and goes on once `worker --queue` serves it", async () => {
    const env = { TAKEBACK_TASK_QUEUE: `main-${randomUUID()}`, VAULT_QUEUE: `vault-${randomUUID()}` };
    await project.startWorker({ env }, '--queue', env.TAKEBACK_TASK_QUEUE);
    const plan = project.plan(['vault.read', 'file.write']);
    const run = project.start(['run', plan.file], { env });
    await until(() => expect(run.stdout).toContain(`takeback worker --queue ${env.VAULT_QUEUE}`));
    project.start(['worker', '--queue', env.VAULT_QUEUE], { env });
    expect((await run.done).code).toBe(0);
    expect(plan.world()).toEqual([null, 'x']);
  });

  test('says so when no worker serves the queue', async () => {
    const env = { TAKEBACK_TASK_QUEUE: `empty-${randomUUID()}` };
    const { code, document } = await project.json(['run', project.plan(['file.write']).file], { env });
    expect(code).toBe(1);
    expect(document.error).toMatchObject({ code: 'no-worker', message: expect.stringContaining('takeback worker') });
  });
});

describe('at a gate', () => {
  test('run exits 4, and the command that it prints approves the gate', async () => {
    const agent = randomUUID();
    const plan = project.plan(['file.write', 'mail.send'], { agent });
    const config = project.path('takeback.config.mjs');
    const run = await project.run(['run', plan.file, '--id', `it's ${plan.id} $x`, '--config', config]);
    expect(run.code).toBe(4);
    expect(run.stdout).toContain(`--config ${config}`);
    expect(plan.world()).toEqual(['x', null]);

    const [{ gates }] = await until(async () => {
      const { document } = await project.json(['inbox', '--agent', agent]);
      expect(document).toHaveLength(1);
      return document;
    });
    expect(run.stdout).toContain(`--gate ${gates[0].code}`);
    const unknown = await project.json(['approve', 'missing', '--gate', gates[0].code, '--by', 'Ana']);
    expect(unknown).toMatchObject({ code: 2, document: { error: { code: 'not-found' } } });

    expect((await project.paste(run.stdout, /takeback approve/)).code).toBe(0);
    expect(plan.world()).toEqual(['x', 'x']);
  });

  test('run --wait follows a rejection made elsewhere, with no config file', async () => {
    const plan = project.plan(['file.write', 'mail.send']);
    const run = project.start(['run', plan.file, '--wait']);
    await until(() => expect(run.stdout).toContain('Waiting for a decision'));
    const wrong = await project.json(['approve', plan.id, '--gate', 'zzzzzz', '--by', 'Ana']);
    expect(wrong).toMatchObject({ code: 2, document: { error: { code: 'refused' } } });

    expect((await project.paste(run.stdout, /takeback reject/, { cwd: tmpdir() })).code).toBe(0);
    expect((await run.done).code).toBe(3);
    expect(plan.world()).toEqual([null, null]);
  });

  test("cancel unwinds in the user's name, and an agent's text stays inert in every view", async () => {
    const agent = randomUUID();
    const text = '\x1b]0;title\x07\x1b[2J\x9b31m\u202e\nFORGED\rLINE';
    const plan = project.plan(['file.write', 'mail.send'], { text, goal: text, agent });
    const outputs = [await project.run(['run', plan.file])];
    for (const args of [['inbox'], ['list']]) {
      await until(async () => {
        outputs.push(await project.run([...args, '--agent', agent]));
        expect(outputs.at(-1).stdout).toContain('FORGED');
      });
    }
    outputs.push(await project.run(['show', plan.id]));
    const cancelled = await project.json(['cancel', plan.id, '--reason', text]);
    for (const { stdout, stderr } of [...outputs, cancelled]) {
      expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(stdout).not.toMatch(/^\s*FORGED/m);
    }
    expect(cancelled.document).toMatchObject({ status: 'undone', steps: [{ args: { text } }, {}] });
    expect(cancelled.document.decisions).toContainEqual(
      expect.objectContaining({ action: 'cancel', by: userInfo().username }),
    );
    expect(plan.world()).toEqual([null, null]);
  });
});

describe('repairs', () => {
  test('show gives the evidence of an unknown outcome, and resolve carries the saga on', async () => {
    const agent = randomUUID();
    const plan = project.plan(['file.write', 'answer.lost', 'file.write'], { agent });
    expect((await project.run(['run', plan.file])).code).toBe(4);
    await until(async () => {
      const { stdout } = await project.run(['stuck', '--agent', agent]);
      expect(stdout).toMatch(new RegExp(`${plan.id} +unknown-outcome +s2 +answer.lost +payments-team`));
    });
    const { stdout } = await project.run(['show', plan.id]);
    expect(stdout).toMatch(/call 1 .*bad gateway \(status 502, request req_42\)/);
    expect(stdout).toMatch(/owner +payments-team/);
    expect(stdout).toContain(`takeback resolve ${plan.id} --step s2 --as happened`);

    const facts = ['--as', 'happened', '--result', '{"id":9}', '--by', 'Ana', '--reason', 'seen in the dashboard'];
    const { code, document } = await project.json(['resolve', plan.id, ...facts]);
    expect(code).toBe(0);
    expect(document).toMatchObject({ status: 'completed', steps: [{}, { result: { id: 9 } }, {}] });
    expect(plan.world()).toEqual(['x', 'x', 'x']);
  });

  test('retry exits 4 while the undo still fails, and 0 once it works', async () => {
    const plan = project.plan(['file.write', 'undo.down', 'card.decline']);
    const run = await project.run(['run', plan.file]);
    expect(run.code).toBe(4);
    expect(run.stdout).toMatch(/still owed +\w.* \(s1\)/);
    expect((await project.paste(run.stdout, /^ +takeback retry/)).code).toBe(4);
    project.write(`${plan.paths[1]}.up`, 'x');
    const mended = await project.paste(run.stdout, /^ +takeback retry/);
    expect(mended.code).toBe(0);
    expect(mended.stdout).toMatch(/undo attempt 5: acknowledged/);
    expect(plan.world()).toEqual([null, null, null]);
  });

  test('a repair that is pasted twice does not land on the next stuck step', async () => {
    const plan = project.plan(['file.write', 'file.write']);
    await project.run(['run', plan.file]);
    for (const path of plan.paths) project.write(path, 'edited');
    const { stdout } = await project.run(['undo', plan.id]);
    expect((await project.paste(stdout, /^ +takeback .*--force/)).code).toBe(4);
    for (const late of [/^ +takeback .*--force/, /^ +takeback retry/, /^ +takeback .*--as kept/]) {
      expect(await project.paste(stdout, late)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('not on s2'),
      });
    }
    expect(plan.world()).toEqual(['edited', null]);
  });

  test('undo tells a kept step in its place, and inbox names a tool once', async () => {
    const agent = randomUUID();
    const plan = project.plan(['undo.down', 'db.drop'], { agent });
    const run = await project.run(['run', plan.file]);
    await until(async () => {
      const { stdout } = await project.run(['inbox', '--agent', agent]);
      expect(stdout.match(/db\.drop/g)).toHaveLength(1);
    });
    const [, gate] = /--gate (\w+)/.exec(run.stdout);
    for (const by of ['Ana', 'Bo']) await project.run(['approve', plan.id, '--gate', gate, '--by', by]);
    const { stdout } = await project.run(['undo', plan.id]);
    expect(stdout.match(/^ {2}[!↻] s\d/gm)).toEqual(['  ! s2', '  ↻ s1', '  ↻ s1']);
    expect(plan.world()).toEqual(['x', 'x']);
  });

  test("undo previews, goes back to a step, and stops at someone's edit until it is forced", async () => {
    const plan = project.plan(['file.write', 'file.write']);
    await project.run(['run', plan.file]);
    const preview = await project.json(['undo', plan.id, '--dry-run']);
    expect(preview.document.undo.map(({ step }) => step)).toEqual(['s2', 's1']);
    expect(plan.world()).toEqual(['x', 'x']);

    expect((await project.run(['undo', plan.id, '--to', 's2'])).code).toBe(0);
    expect(plan.world()).toEqual(['x', null]);

    project.write(plan.paths[0], 'edited');
    const conflict = await project.run(['undo', plan.id]);
    expect(conflict.code).toBe(4);
    expect(conflict.stdout).toMatch(/\(read .*[^]* 1 - x\n +1 \+ edited\n[^]*--force --seen \w{64}/);
    expect(plan.world()).toEqual(['edited', null]);

    expect((await project.paste(conflict.stdout, /^ +takeback .*--force/)).code).toBe(0);
    expect(plan.world()).toEqual([null, null]);
  });

  test('show gives the command that unwinds an abandoned saga', async () => {
    const plan = project.plan(['file.write', 'mail.send']);
    await project.run(['run', plan.file]);
    const takeback = await connect({ address });
    await takeback.temporal.workflow.getHandle(plan.id).terminate('by hand');
    await takeback.disconnect();
    const { stdout } = await project.run(['show', plan.id]);
    expect(stdout).toContain('abandoned');
    expect((await project.paste(stdout, /^ +takeback undo/)).code).toBe(0);
    expect(plan.world()).toEqual([null, null]);
  });
});

test('doctor passes with a worker, and names the next step without one', async () => {
  const healthy = await project.json(['doctor']);
  expect(healthy).toMatchObject({ code: 0, document: { ok: true } });
  const { code, document } = await project.json(['doctor'], { env: { TAKEBACK_TASK_QUEUE: `empty-${randomUUID()}` } });
  expect(code).toBe(1);
  expect(document.checks.filter(({ state }) => state === 'failed')).toMatchObject([
    { name: 'worker', next: expect.stringContaining('takeback worker') },
  ]);
});

test('a worker finishes its running call on SIGTERM, and exits 0', async () => {
  const env = { TAKEBACK_TASK_QUEUE: `stopping-${randomUUID()}` };
  const worker = await project.startWorker({ env });
  const plan = project.plan(['until.released']);
  project.start(['run', plan.file], { env });
  await until(() => expect(project.read(`${plan.paths[0]}.started`)).toBe('x'));
  worker.child.kill('SIGTERM');
  await until(() => expect(worker.stdout).toContain('Stopping'));
  project.write(`${plan.paths[0]}.released`, 'x');
  expect((await worker.done).code).toBe(0);
  expect(plan.world()).toEqual(['x']);
});
