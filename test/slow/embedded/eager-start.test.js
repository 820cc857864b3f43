import { expect, test } from 'vitest';
import { folderWith, runScript } from '../../support/embedded/processes.js';

test('a plan that `embed` starts goes straight to its worker, and a second start of it runs nothing', async () => {
  const script = runScript(`
    import { defineTool } from 'takeback';
    import { embed } from 'takeback/embedded';
    let runs = 0;
    const tools = [defineTool({ name: 'hold', reversibility: 'compensable', run: () => ++runs, undo() {} })];
    const takeback = await embed({ tools }, { directory: ${JSON.stringify(folderWith({}))} });
    const run = async () => (await (await takeback.start({ id: 'order', steps: [{ tool: 'hold' }] })).wait()).status;
    const statuses = [await run(), await run()];
    const { events } = await takeback.temporal.workflow.getHandle('order').fetchHistory();
    const eager = events[0].workflowExecutionStartedEventAttributes.eagerExecutionAccepted;
    console.log(JSON.stringify({ statuses, runs, eager }));
    await takeback.disconnect();`);
  expect(await script.exited, script.stderr).toBe(0);
  expect(JSON.parse(script.stdout)).toEqual({ statuses: ['completed', 'completed'], runs: 1, eager: true });
});
