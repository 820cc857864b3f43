import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isRunning, readOwner } from '../../../dist/platform/server/lease.js';
import { eventually, folderWith, runScript } from '../../support/embedded/processes.js';

test('a script is a whole application that exits by itself, and its saga waits at a gate for the next one', async () => {
  const directory = folderWith({ world: '' });
  const application = async (body) => {
    const script = runScript(`
      import { appendFileSync } from 'node:fs';
      import { createRequire } from 'node:module';
      import { defineTool } from 'takeback';
      import { embed } from 'takeback/embedded';
      import { createLogger } from 'takeback/worker';
      import { openSession } from './dist/apps/embed/session.js';
      const directory = ${JSON.stringify(directory)};
      const note = (word) => () => appendFileSync(directory + '/world', word + ' ');
      const config = { tools: [
        defineTool({ name: 'hold', reversibility: 'compensable', run: note('held'), undo: note('released') }),
        defineTool({ name: 'send', reversibility: 'irreversible', run: note('sent') }),
      ] };
      const plan = { id: 'order', steps: [{ tool: 'hold' }, { tool: 'send' }] };
      ${body}
      await takeback.disconnect();`);
    expect(await script.exited, script.stderr).toBe(0);
    expect(script.stderr).toBe('');
    return JSON.parse(script.stdout);
  };
  const RUN = `
    const takeback = await embed(config, { directory });
    const { status, gates } = await (await takeback.start(plan)).wait();
    console.log(JSON.stringify({ status, code: gates[0].code, handlers: process.listenerCount('SIGINT') }));`;

  const before = await application(RUN);
  expect(before).toMatchObject({ status: 'awaiting-approval', handlers: 0 });
  const { serverPid } = readOwner(join(directory, '.takeback')).owner;
  await eventually(() => isRunning(serverPid)).toBe(false);

  expect(await application(RUN)).toEqual(before);
  expect(readFileSync(join(directory, 'world'), 'utf8')).toBe('held ');

  const loaded = await application(`
    const { takeback } = await openSession({ directory, config, worker: 'never', logger: createLogger() });
    console.log(JSON.stringify(Object.keys(createRequire(directory + '/').cache)));`);
  expect(loaded.filter((file) => /@temporalio.client/.test(file))).not.toEqual([]);
  expect(loaded.filter((file) => /@temporalio.(worker|core-bridge)|webpack/.test(file))).toEqual([]);
});
