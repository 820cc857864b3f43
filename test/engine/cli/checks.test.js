import { stripVTControlCharacters as plain } from 'node:util';
import { deferred, defineTool, z } from 'takeback';
import { expect, test } from 'vitest';
import { renderAttempts } from '../../../dist/apps/cli/render/attempts.js';
import { Progress } from '../../../dist/apps/cli/render/progress.js';
import { renderStep, stepLines } from '../../../dist/apps/cli/render/steps.js';
import { renderTool } from '../../../dist/apps/cli/commands/tools.js';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { reportTool } from '../../../dist/contract/catalog/tool-report.js';
import { inMemory } from '../../support/in-memory.js';

test('a part that is seen many times is printed once, with the end of the wait', async () => {
  const batch = defineTool({
    name: 'batch',
    output: z.array(z.int()),
    reversibility: 'compensable',
    resumable: true,
    settleWithin: '1s',
    run: ({ done }) => (done ? [1, 2] : Promise.reject(new Error('the line went dead'))),
    lookup: () => ({ partly: [1] }),
    undo() {},
  });
  const { takeback } = await inMemory({ tools: [batch] });
  const progress = new Progress();
  const lines = [];
  for await (const ledger of (await takeback.start([{ tool: 'batch' }])).watch())
    lines.push(...progress.update(ledger));
  expect(lines.filter((line) => line.includes('checked:'))).toEqual([expect.stringContaining('it may go on until')]);
});

test.each([
  [{ result: 1 }, 'the provider answered that it is done'],
  [{ refused: 'closed' }, 'the provider answered that it did nothing: closed'],
])('the completion %j is shown as what the provider said', async (answer, text) => {
  let token;
  const run = ({ completionToken }) => ((token = completionToken), deferred({ within: '1h' }));
  const { takeback } = await inMemory({
    tools: [defineTool({ name: 'pay', reversibility: 'compensable', run, undo() {} })],
  });
  const saga = await takeback.start([{ tool: 'pay' }]);
  for await (const { steps } of saga.watch()) if (steps[0]?.attempts[0]?.deferred) break;
  await takeback.complete(token, answer);
  expect(renderAttempts((await saga.wait()).steps[0]).join('\n')).toContain(text);
});

test.each([true, false])('`tools` says that a tool is resumable: %s', (resumable) => {
  const tool = { name: 'batch', output: z.int(), reversibility: 'compensable', resumable, run: () => 1, undo() {} };
  const catalog = buildCatalog({ tools: [tool] });
  const lines = renderTool(reportTool(catalog.tools.get('batch'), catalog, false));
  expect(lines.some((line) => /resumable +It can stop halfway/.test(line))).toBe(resumable);
});

test('a tool with no `describe` and no arguments is named once', async () => {
  const build = defineTool({ name: 'cdn.build', reversibility: 'compensable', run() {}, undo() {} });
  const { takeback } = await inMemory({ tools: [build] });
  const ledger = await (await takeback.start([{ id: 'job', tool: 'cdn.build' }])).wait();
  const line = '  ✓ job  cdn.build  confirmed';
  expect(new Progress().update(ledger).map(plain)).toEqual([line]);
  expect(plain(renderStep(stepLines(ledger), ledger.steps[0]))).toBe(line);
});

test('an undo that finds a change says so once', async () => {
  let state = 'old';
  const set = defineTool({
    name: 'set',
    reversibility: 'compensable',
    snapshot: () => state,
    run: () => void (state = 'ours'),
    undo: ({ before }) => void (state = before),
  });
  const { takeback, ops } = await inMemory({ tools: [set] });
  const { id } = await (await takeback.start([{ tool: 'set' }])).wait();
  state = 'theirs';
  await ops.undo(id, { by: 'Ana' });
  const lines = renderAttempts((await takeback.get(id).wait()).steps[0]);
  expect(lines.join('\n')).toContain('  not sent: the state is not the one that the call left');
});
