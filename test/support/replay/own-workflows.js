// The fixtures hold histories of this workflow, so it must keep giving the same commands.
import { saga } from 'takeback/workflow';

export { takebackLive, takebackLock, takebackPlan, takebackResume } from 'takeback/workflow';

export function order(id, steps) {
  return saga(
    async ({ step, gate }) => {
      for (const { tool, args } of steps) await (tool === 'gate' ? gate(args.name) : step(tool, args));
    },
    { id, agent: 'orders' },
  );
}
