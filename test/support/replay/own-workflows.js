// The fixtures hold histories of these workflows, so they must keep giving the same commands.
import { executeChild } from '@temporalio/workflow';
import { saga } from 'takeback/workflow';

export { takebackCompare, takebackLive, takebackLock, takebackPlan, takebackResume } from 'takeback/workflow';
// These run on queues of their own. They are here so that one bundle replays every history.
export { takebackActivity, takebackNotify } from '../../../dist/workflows/index.js';

export function order(id, steps) {
  return saga(
    async ({ step, gate }) => {
      for (const { tool, args } of steps) await (tool === 'gate' ? gate(args.name) : step(tool, args));
    },
    { id, agent: 'orders' },
  );
}

/** One saga in the body of another, and one in a child workflow. Then the outer body fails. */
export function nestedOrders(id) {
  return saga(
    async ({ step }) => {
      await step('add', { name: 'a' });
      await order(`${id}-inner`, [{ tool: 'add', args: { name: 'b' } }]);
      await executeChild(order, { args: [`${id}-child`, [{ tool: 'add', args: { name: 'c' } }]] });
      await executeChild(order, { args: [`${id}-fails`, [{ tool: 'missing', args: {} }]] });
    },
    { id, agent: 'orders' },
  );
}
