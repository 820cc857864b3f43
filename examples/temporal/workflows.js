import { proxyActivities } from '@temporalio/workflow';
import { saga } from 'takeback/workflow';

// takeback's own workflows run on this worker too.
export { takebackCompare, takebackLive, takebackLock, takebackPlan, takebackResume } from 'takeback/workflow';

const { quote } = proxyActivities({ startToCloseTimeout: '1 minute' });

export function order(customer) {
  return saga(
    async ({ step, gate }) => {
      await step('files.write', { path: `${customer}/order.txt`, content: 'One Pro plan' });
      const cents = await quote(customer);
      await gate(`Invoice ${customer} for ${cents} cents`);
      await step('files.write', { path: `${customer}/invoice.txt`, content: `${cents} cents` });
      return cents;
    },
    { id: `order-${customer}`, agent: 'orders' },
  );
}
