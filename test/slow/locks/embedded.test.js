import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, runScript } from '../../support/embedded/processes.js';

test("two programs on one project's server take turns, with no lock in Temporal", async () => {
  const directory = folderWith({ count: '0' });
  const program = `
    import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
    import { setTimeout as sleep } from 'node:timers/promises';
    import { defineTool } from 'takeback';
    import { embed } from 'takeback/embedded';
    import { shortHash } from './dist/contract/common/hash.js';
    const directory = ${JSON.stringify(directory)};
    const file = directory + '/count';
    async function run() {
      const before = Number(readFileSync(file, 'utf8'));
      await sleep(100);
      writeFileSync(file, String(before + 1));
    }
    const add = defineTool({ name: 'add', reversibility: 'compensable', resources: ['count'], run, undo: () => null });
    const takeback = await embed({ tools: [add] }, { directory });
    appendFileSync(directory + '/ready', 'x');
    while (readFileSync(directory + '/ready', 'utf8') !== 'xx') await sleep(20);
    const plans = [1, 2, 3, 4].map((n) => ({ id: process.pid + '-' + n, steps: [{ tool: 'add' }] }));
    const ends = await Promise.all(plans.map(async (plan) => (await takeback.start(plan)).wait()));
    console.log(ends.map(({ status }) => status).join());
    const table = takeback.temporal.workflow.getHandle('takeback-lock-queue-' + shortHash('count'));
    console.log(await table.describe().catch(({ name }) => name));
    await takeback.disconnect();`;
  for (const script of [runScript(program), runScript(program)]) {
    expect(await script.exited, script.stderr).toBe(0);
    expect(script.stdout.trim()).toBe('completed,completed,completed,completed\nWorkflowNotFoundError');
  }
  expect(readFileSync(join(directory, 'count'), 'utf8')).toBe('8');
  expect(existsSync(join(directory, '.takeback', 'locks', '1'))).toBe(true);
});
