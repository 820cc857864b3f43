// A call does not wait for the release of its lock. A worker that stops must, or the lock would last until it lapses.
import type { Client } from '@temporalio/client';

const unsent = new WeakMap<Client, Set<Promise<unknown>>>();

/** Resolves once the change has been sent or has failed. */
export function noteUnsent(client: Client, change: Promise<unknown>): Promise<unknown> {
  const pending = unsent.get(client) ?? new Set();
  const settled: Promise<unknown> = Promise.allSettled([change]).then(() => pending.delete(settled));
  unsent.set(client, pending.add(settled));
  return settled;
}

/** Wait for this before you close the client's connection. */
export async function lockChangesSent(client: Client): Promise<void> {
  await Promise.all([...(unsent.get(client) ?? [])]);
}
