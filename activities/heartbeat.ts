// An activity's heartbeats. Temporal keeps the last one, and gives it to the workflow if the worker is lost.
import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { SENDING } from '../contract/heartbeat.js';

const hasBeaten = new WeakSet<Context>();
const isSending = new WeakSet<Context>();

export async function beating<T>(task: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => {
    hasBeaten.add(context);
    context.heartbeat(isSending.has(context) ? SENDING : undefined);
  }, 1000);
  try {
    return await task();
  } finally {
    clearInterval(timer);
  }
}

/** Resolves once the server has stored that this activity is about to send. Rejects if it has given the activity up. */
export async function markSending(client: Client): Promise<void> {
  const context = Context.current();
  isSending.add(context);
  // The SDK may be holding an earlier heartbeat back, which would erase the mark.
  if (hasBeaten.has(context)) context.heartbeat(SENDING);
  await client.activity.heartbeat(context.info.taskToken, SENDING);
}
