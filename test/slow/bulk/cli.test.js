import { randomUUID } from 'node:crypto';
import { connect } from 'takeback/client';
import { afterAll, beforeAll, expect, inject, test, vi } from 'vitest';
import { Project, until } from '../../support/cli/project.js';

vi.setConfig({ testTimeout: 120_000 });

let project, takeback;
beforeAll(async () => {
  const { address, namespace } = inject('temporal');
  project = new Project({ address });
  await project.startWorker();
  takeback = await connect({ address, namespace, taskQueue: project.queue });
});
afterAll(async () => {
  await takeback.disconnect();
  await project.remove();
});

/** Runs each plan to its first stop, and waits until Temporal lists it there. */
async function started(agent, ...lists) {
  const plans = [];
  for (const [tools, text] of lists.map((list) => (Array.isArray(list[0]) ? list : [list]))) {
    const plan = project.plan(tools, { agent, text });
    const { status } = await (await takeback.start(project.read(plan.file))).wait();
    await until(async () => expect((await takeback.list({ agent, status })).map(({ id }) => id)).toContain(plan.id));
    plans.push(plan);
  }
  return plans;
}

test('15 refunds that fail on one outage are one group, and the command that it prints retries them', async () => {
  const agent = randomUUID();
  const plans = Array.from({ length: 15 }, () => project.plan(['undo.down', 'card.decline'], { agent }));
  await Promise.all(plans.map(async ({ file }) => (await takeback.start(project.read(file))).wait()));
  await until(async () => expect(await takeback.list({ agent, status: 'stuck' })).toHaveLength(15));

  const { stdout } = await project.run(['stuck', '--agent', agent, '--limit', '2']);
  expect(stdout).toMatch(/^15 +undo\.down +undo-failed/m);
  expect((await takeback.get(plans[0].id).ledger()).steps[0].undo.attempts).toHaveLength(2);
  for (const { paths } of plans.slice(1)) project.write(`${paths[0]}.up`, 'x');
  const retried = await project.paste(stdout, /takeback retry --tool/);
  expect(retried.stdout).toContain('14 of 15 no longer stuck');
  expect(retried.stdout).toMatch(new RegExp(`✗ ${plans[0].id} s1 +stuck +Retried, and stuck again`));
  expect(retried.code).toBe(4);
  expect(plans.map((plan) => plan.world()[0])).toEqual(['x', ...Array(14).fill(null)]);
});

test('approve --all shows the gates as text, needs a yes, and decides only those that it showed', async () => {
  const agent = randomUUID();
  const hostile = '\u001b[2J<b>**x**</b>\n✓ forged =cmd()';
  const [shown, drop] = await started(agent, [['mail.send'], hostile], ['db.drop']);
  const { document } = await project.json(['inbox', '--agent', agent, '--sort', 'tier', '--limit', '1']);
  expect(document.map(({ id }) => id)).toEqual([drop.id]);

  const all = ['approve', '--all', '--agent', agent, '--by', 'Ana'];
  const unasked = await project.run(all);
  expect(unasked).toMatchObject({ code: 2, stderr: expect.stringContaining('add --yes') });
  expect(unasked.stdout).toContain('\\u001b[2J<b>**x**</b> ✓ forged =cmd()');
  expect(shown.world()).toEqual([null]);

  const asking = project.terminal(all);
  await asking.answer('Approve 1 gate?', '');
  const [late] = await started(agent, ['file.write', 'mail.send']);
  asking.child.stdin.write('y\r');
  expect((await asking.done).code).toBe(0);
  expect([shown, drop, late].map((plan) => plan.world())).toEqual([[hostile], [null], ['x', null]]);

  const flags = ['--agent', agent, '--tool', 'mail.send', '--by', 'Ana', '--reason', 'no', '--yes'];
  await until(async () => expect(await takeback.list({ agent, status: 'awaiting-approval' })).toHaveLength(2));
  const rejected = await project.json(['reject', '--all', ...flags]);
  expect(rejected).toMatchObject({ code: 0, document: [{ id: late.id, ok: true, status: 'undone' }] });
  expect(late.world()).toEqual([null, null]);
});

test('undo --agent has a dry run, and the command that it prints resumes it after a kill', async () => {
  const agent = `bot ${randomUUID()}`;
  const plans = await started(agent, ['file.write', 'file.write'], ['file.write'], ['file.write'], ['file.write']);
  const world = () => plans.flatMap((plan) => plan.world());
  const undo = ['undo', '--agent', agent, '--since', '2h'];

  const dry = await project.run([...undo, '--dry-run']);
  expect(dry.stdout).toContain('This would undo 5 effects in 4 sagas.');
  expect(dry.stderr).toContain(`takeback disable --agent '${agent}'`);
  expect(world()).toEqual(Array(5).fill('x'));

  const killed = project.start(undo);
  killed.child.stderr.on('data', () => killed.stderr.includes('1 of 5 undone') && killed.child.kill('SIGKILL'));
  await killed.done;
  expect(world().at(-1)).toBeNull();

  const resumed = await project.paste(killed.stderr, /--since \d{4}-/);
  expect(resumed).toMatchObject({ code: 0, stdout: expect.stringContaining('had been undone before') });
  expect(world()).toEqual(Array(5).fill(null));
  for (const { id } of plans) {
    for (const { undo } of (await takeback.get(id).ledger()).steps) expect(undo.attempts).toHaveLength(1);
  }
});

test.each([
  [['approve', 'x', '--all'], '--all does not go with'],
  [['undo', 'x', '--since', '1h'], '--since does not go with'],
  [['undo', '--agent', 'bot', '--since', '1h', '--force'], 'cannot be used with'],
])('%j is refused', async (args, advice) => {
  expect(await project.run(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(advice) });
});
