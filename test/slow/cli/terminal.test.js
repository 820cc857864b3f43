import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';

const project = new Project({ address: inject('temporal').address });
beforeAll(() => project.startWorker());
afterAll(() => project.remove());

test('run asks two different people at tier 3', async () => {
  const plan = project.plan(['db.drop']);
  const run = project.terminal(['run', plan.file]);
  await run.answer('approval 1 of 2', 'y\r');
  await run.answer('Your name', 'Ana\r');
  await run.answer('approval 2 of 2', 'y\r');
  await run.answer("Second approver's name", ' ana\r');
  await run.answer('approval 2 of 2', 'y\r');
  expect(plan.world()).toEqual([null]);
  await run.answer("Second approver's name", 'Bo\r');
  expect((await run.done).code).toBe(0);
  expect(plan.world()).toEqual(['x']);
});

test('keys typed before a gate is shown do not answer it, and reject asks for what is missing', async () => {
  const plan = project.plan(['file.write', 'mail.send']);
  const run = project.terminal(['run', plan.file]);
  run.child.stdin.write('y\rAna\r');
  await run.answer('Approve?', 'l\r');
  expect((await run.done).code).toBe(4);
  expect(plan.world()).toEqual(['x', null]);

  const reject = project.terminal(['reject', plan.id]);
  await reject.answer('Reject it?', 'y\r');
  expect(reject.screen()).toContain('Approval needed: Send x');
  await reject.answer('Your name', 'Ana\r');
  await reject.answer('Why?', 'wrong customer\r');
  expect((await reject.done).code).toBe(0);
  expect(reject.screen()).toContain('rejected by Ana: wrong customer');
  expect(plan.world()).toEqual([null, null]);
});

test('run stops asking when approve answers the gate elsewhere', async () => {
  const plan = project.plan(['mail.send']);
  const run = project.terminal(['run', plan.file]);
  await run.answer('Approve?', '');
  const approve = project.terminal(['approve', plan.id, '--by', 'Bo']);
  await approve.answer('Approve it?', 'y\r');
  expect((await approve.done).code).toBe(0);
  expect((await run.done).code).toBe(0);
  expect(run.screen()).toContain('answered elsewhere');
  expect(plan.world()).toEqual(['x']);
});

test('run stops asking when the gate expires', async () => {
  const env = { TAKEBACK_TASK_QUEUE: `expiring-${randomUUID()}`, GATE_TIMEOUT: '3s' };
  await project.startWorker({ env });
  const plan = project.plan(['file.write', 'mail.send']);
  const run = project.terminal(['run', plan.file], { env });
  expect((await run.done).code).toBe(3);
  expect(run.screen()).toMatch(/Approve\?[^]*The gate has expired/);
  expect(plan.world()).toEqual([null, null]);
});

test('run asks what became of a call whose outcome is unknown', async () => {
  const plan = project.plan(['answer.lost', 'file.write']);
  const run = project.terminal(['run', plan.file]);
  const [, number] = await until(() => /(\d)\. happened/.exec(run.screen()) ?? expect.fail(run.screen()));
  await run.answer('What is true?', `${number}\r`);
  await run.answer('Its result', '\r');
  await run.answer('Your name', 'Ana\r');
  await run.answer('How do you know?', 'it is in the dashboard\r');
  expect((await run.done).code).toBe(0);
  expect(plan.world()).toEqual(['x', 'x']);
});

test('Ctrl-C at the question leaves the gate open', async () => {
  const plan = project.plan(['mail.send']);
  const run = project.terminal(['run', plan.file]);
  await run.answer('Approve?', '\x03');
  expect((await run.done).code).toBe(4);
  expect((await project.paste(run.screen().replaceAll('\r', ''), /takeback approve/)).code).toBe(0);
  expect(plan.world()).toEqual(['x']);
});

test('run asks the end user to confirm, and leaves that to the host without a terminal', async () => {
  const plan = project.plan(['cart.empty', 'cart.empty']);
  const piped = await project.run(['run', plan.file]);
  expect(piped).toMatchObject({ code: 4, stdout: expect.stringContaining('The host application must') });
  expect(piped.stdout).not.toContain('takeback approve');

  const run = project.terminal(['run', plan.file]);
  await run.answer('Go ahead?', 'y\r');
  await run.answer('s2 (cart.empty', '');
  expect(plan.world()).toEqual(['x', null]);
  run.child.stdin.write('n\r');
  expect((await run.done).code).toBe(3);
  expect(plan.world()).toEqual([null, null]);
});
