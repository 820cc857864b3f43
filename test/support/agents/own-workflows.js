import { saga } from 'takeback/workflow';

export { takebackLive, takebackLock, takebackPlan, takebackResume } from 'takeback/workflow';

export function steps(id, list) {
  return saga(
    async ({ step }) => {
      const names = [];
      for (const { tool, args } of list) names.push((await step(tool, args)).name);
      return names;
    },
    { id },
  );
}
