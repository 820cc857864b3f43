// "partly" through the CLI, on a real server.
import { createCredential } from 'takeback/operator';
import { afterEach, expect, inject, test } from 'vitest';
import { Project } from '../../support/cli/project.js';

const entry = new URL('../../../dist/contract/index.js', import.meta.url).href;
let project;
afterEach(() => project.remove());

test('a signed part is checked, finished and kept in the audit', async () => {
  project = new Project({ address: inject('temporal').address, config: false });
  const { credential, key } = createCredential('Ana');
  project.write('ana.json', JSON.stringify(credential));
  project.write(
    'takeback.config.mjs',
    `import { appendFileSync } from 'node:fs';
    import { defineTool, z } from ${JSON.stringify(entry)};
    const insert = defineTool({
      name: 'insert',
      output: z.object({ ids: z.array(z.int()) }),
      reversibility: 'compensable',
      resumable: true,
      run({ done }) {
        for (const id of [1, 2, 3, 4].filter((each) => !done?.ids.includes(each))) {
          if (id === 3 && !done) throw new Error('the line went dead');
          appendFileSync('rows', String(id));
        }
        return { ids: [1, 2, 3, 4] };
      },
      undo() {},
    });
    export default { tools: [insert], approvers: { Ana: { key: ${JSON.stringify(key)} } } };`,
  );
  await project.startWorker();
  const plan = JSON.stringify({ steps: [{ id: 'rows', tool: 'insert' }] });
  const { id } = (await project.json(['run', '-'], { input: plan })).document;
  expect((await project.run(['show', id])).stdout).toMatch(/--as partly.*--result JSON/);

  const resolve = (result, ...flags) =>
    project.run(['resolve', id, '--as', 'partly', '--result', result, '--by', 'Ana', '--reason', 'counted', ...flags]);
  expect((await resolve('{"ids":[1,2]}')).code).not.toBe(0);
  expect((await resolve('2', '--credential', 'ana.json')).stderr).toMatch(/does not fit the output.*what was done/s);
  expect(project.read('rows')).toBe('12');

  const resolved = await resolve('{"ids":[1,2]}', '--credential', 'ana.json');
  expect([resolved.code, project.read('rows')], resolved.stderr).toEqual([0, '1234']);
  expect((await project.run(['show', id])).stdout).toMatch(/resolved as partly by Ana.*signed/);
  const audit = (await project.run(['audit', '--saga', id])).stdout;
  expect(audit).toMatch(/"outcome": ?"partly"/);
  expect(audit).toMatch(/"as": ?"partly"/);
});
