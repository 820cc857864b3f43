// The ledger holds a large result as a reference. A user's workflow expects the value.
import { patched, scheduleLocalActivity, sleep } from '@temporalio/workflow';
import { isStored } from '../../contract/blobs.js';
import type { Json } from '../../contract/common/json.js';
import { FULL_RESULT_ACTIVITY } from '../../contract/protocol/names.js';

/** Temporal takes 2 MiB in a payload, and 4 MiB from one workflow task. */
const RESULT_BYTES = 1024 * 1024;

let lastRead: Promise<unknown> = Promise.resolve();

export async function wholeResult(result: Json | undefined): Promise<Json | undefined> {
  if (!isStored(result) || result.bytes > RESULT_BYTES || !patched('takeback-whole-result')) return result;
  // The timer ends the workflow task, so that the results of steps that ran side by side are stored one at a time.
  const read = lastRead
    .then(() => sleep(1))
    .then(() =>
      scheduleLocalActivity<Json>(FULL_RESULT_ACTIVITY, [result], {
        startToCloseTimeout: '1 minute',
        retry: { maximumInterval: '1 minute' },
        summary: 'Read a large result',
      }),
    );
  lastRead = read.catch(() => undefined);
  return read;
}
