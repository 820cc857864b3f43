// The commands take a branch's id and a turn, and find a sub-agent through Temporal's own list.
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

test('undoes a turn, a branch and a sub-agent, each alone', { timeout: 120_000 }, async () => {
  const id = `tree-${randomUUID().slice(0, 8)}`;
  const live = await takeback.open(id, { agent: id });
  const names = ['turn', 'branch', 'agent', 'root'];
  const write = (who, name) => who.call('file.write', { name: `${id}-${name}` });
  const left = () => names.filter((name) => project.read(`world/${id}-${name}`) !== null);
  const turn = await live.turn('First');
  await write(live, 'turn');
  await live.turn('Second');
  const child = await live.child('child');
  await write(child, 'branch');
  const agent = `researcher-${id}`;
  await write(await live.child('research', { agent }), 'agent');
  await write(live, 'root');

  expect(await project.run(['undo', id, '--turn', turn.id])).toMatchObject({ code: 0 });
  expect(left()).toEqual(['branch', 'agent', 'root']);
  expect(await project.run(['undo', child.id])).toMatchObject({ code: 0, stdout: expect.stringContaining('↩ step-2') });
  expect(left()).toEqual(['agent', 'root']);
  await until(async () => expect((await project.run(['list', '--agent', agent])).stdout).toContain(id));
  expect(await project.run(['undo', '--agent', agent, '--since', '1h'])).toMatchObject({ code: 0 });
  expect(left()).toEqual(['root']);
});
