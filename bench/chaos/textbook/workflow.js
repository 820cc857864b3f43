// The saga pattern as it is usually written on Temporal: register the compensation, make the call, unwind on failure.
import { CancellationScope, condition, defineSignal, proxyActivities, setHandler } from '@temporalio/workflow';
import { RETRY } from '../terms.js';

const { read, call, compensate, requestApproval } = proxyActivities({
  startToCloseTimeout: 5000,
  retry: { maximumAttempts: RETRY.attempts, initialInterval: RETRY.initial, maximumInterval: RETRY.max },
  // The default would let a compensation overtake the call that a cancel interrupts.
  cancellationType: 'WAIT_CANCELLATION_COMPLETED',
});

export async function textbookSaga({ id: saga, kind, steps }) {
  let approved;
  setHandler(defineSignal('decide'), (answer) => void (approved = answer));
  const registered = [];
  try {
    for (const { id: step, effect, args } of steps) {
      const request = { saga, kind, step, effect, ...args };
      if (effect === 'mail') {
        await requestApproval(saga);
        await condition(() => approved !== undefined);
        if (!approved) return await unwind(registered);
      }
      const entry = { request, before: effect === 'record' ? await read(request) : undefined };
      registered.unshift(entry);
      entry.result = await call(request);
    }
    return { status: 'completed', remaining: [] };
  } catch {
    return unwind(registered);
  }
}

/** Reports what it knows to be left: a message that was sent or may have been, and a compensation that failed. */
function unwind(registered) {
  return CancellationScope.nonCancellable(async () => {
    const remaining = [];
    for (const entry of registered) {
      const { step, effect } = entry.request;
      if (effect === 'mail') remaining.push({ step, certain: entry.result !== undefined });
      else await compensate(entry).catch(() => remaining.push({ step, certain: false }));
    }
    return { status: remaining.length > 0 ? 'partly-undone' : 'undone', remaining };
  });
}
