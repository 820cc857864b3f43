import { randomUUID } from 'node:crypto';
import { connect } from 'takeback/client';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';

const { address } = inject('temporal');
const project = new Project({ address });
let takeback;
beforeAll(async () => {
  await project.startWorker();
  takeback = await connect({ address, taskQueue: project.queue });
});
afterAll(() => Promise.all([takeback?.disconnect(), project.remove()]));

/** Opens a live saga, in which each call acts on a file of its own. */
async function open(...tools) {
  const id = `live-${randomUUID().slice(0, 8)}`;
  const live = await takeback.open(id, { agent: id });
  const paths = tools.map((_, index) => `world/${id}-${index}`);
  const replies = [];
  for (const [index, tool] of tools.entries()) replies.push(await live.call(tool, { name: `${id}-${index}` }));
  return { id, live, replies, paths, world: () => paths.map(project.read) };
}

test('an open saga shows what can be undone, and undo and cancel return', async () => {
  const { id, paths, world } = await open('file.write', 'file.write', 'file.write');
  expect((await project.run(['show', id])).stdout).toMatch(/Can be undone\n +step-3 +until .*\n +step-2 +until/);
  await until(async () => expect((await project.run(['list', '--agent', id])).stdout).toContain('running (live)'));
  expect((await project.run(['undo', id, '--step', 'step-2'])).code).toBe(2);

  project.write(paths[2], 'edited');
  const conflict = await project.run(['undo', id, '--to', 'step-2']);
  expect(conflict.code).toBe(4);
  const forced = await project.paste(conflict.stdout, /^ +takeback .*--force/);
  expect(forced).toMatchObject({ code: 0, stdout: expect.stringMatching(/↩ step-3[^]*↩ step-2/) });
  expect(world()).toEqual(['x', null, null]);

  expect(await project.json(['cancel', id])).toMatchObject({ code: 0, document: { status: 'undone' } });
  expect(world()).toEqual([null, null, null]);
});

test('several stuck steps are all shown, and repaired one by one', async () => {
  const { id, live, world } = await open('answer.lost', 'answer.lost');
  const { stdout } = await project.run(['show', id]);
  expect(stdout.match(/^Stuck/gm)).toHaveLength(2);
  expect(await project.run(['retry', id])).toMatchObject({ code: 2, stderr: expect.stringContaining('--step') });
  expect((await project.paste(stdout, /takeback retry .*step-2/)).code).toBe(4);
  for (const step of ['step-2', 'step-1']) {
    const facts = ['--step', step, '--as', 'happened', '--by', 'Ana', '--reason', 'seen'];
    expect(await project.run(['resolve', id, ...facts])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`✓ ${step}`),
    });
  }
  expect((await live.ledger()).status).toBe('running');
  expect(world()).toEqual(['x', 'x']);
});

test("approve asks which of the operators' gates, and never takes the end user's", async () => {
  const { id, replies, world } = await open('cart.empty', 'mail.send', 'mail.send');
  const [users, first] = replies.map(({ gate }) => gate.code);
  const { stdout } = await project.run(['show', id]);
  expect(stdout).not.toContain(`--gate ${users}`);
  expect((await project.run(['approve', id, '--gate', users, '--by', 'Ana'])).code).toBe(2);

  const approve = project.terminal(['approve', id, '--by', 'Ana']);
  await approve.answer('Which gate? [1-2]', '2\r');
  await approve.answer('Approve it?', 'y\r');
  expect((await approve.done).code).toBe(0);
  expect(approve.screen()).toContain('✓ step-3');
  expect((await project.paste(stdout, new RegExp(`takeback reject .*${first}`))).code).toBe(0);
  expect(world()).toEqual([null, null, 'x']);
});
