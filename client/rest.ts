// How a caller that wants only the last ledger waits, without reading each event of the history.
import type { Client } from '@temporalio/client';
import { abortable } from '../platform/temporal/abortable.js';
import { type Ledger, type SagaSummary, waitsForPerson } from '../contract/ledger.js';
import type { RunRef } from '../contract/messages.js';
import { MEMO_KEY } from '../contract/names.js';
import { awaitResult } from '../platform/history/fetch.js';

/** The time between looks, which grows with the wait. */
const LOOK_EVERY = { least: 250, most: 1000 };
const LOOK_WITHIN = 5000;
/** After this many looks that find no new event, the history must say why. */
const QUIET_LOOKS = 2;

interface Woken {
  /** The last ledger, if the run has completed with one. Otherwise the history is worth reading. */
  result?: Ledger;
  /** How many events the history had at the last look. */
  length: number;
}

/** Makes a rest that lasts while the run is at work. The memo decides only when to read, never what is reported. */
export function resting(client: Client, run: Required<RunRef>, signal: AbortSignal): () => Promise<Woken> {
  const since = Date.now();
  let closed: Promise<Ledger | undefined> | undefined;
  let [length, quiet] = [0, 0];

  async function isAtWork(): Promise<boolean> {
    const handle = client.workflow.getHandle(run.workflowId, run.runId);
    const { status, historyLength, memo } = await client.withDeadline(Date.now() + LOOK_WITHIN, () =>
      abortable(client, signal, () => handle.describe()),
    );
    quiet = historyLength > length ? 0 : quiet + 1;
    length = historyLength;
    const summary = memo?.[MEMO_KEY] as SagaSummary | undefined;
    return status.name === 'RUNNING' && quiet < QUIET_LOOKS && !!summary && !waitsForPerson(summary.status);
  }

  // The next read of the history meets any error here too, and reports it.
  return async () => {
    closed ??= awaitResult(client, run, signal).catch(() => undefined);
    for (;;) {
      let timer: NodeJS.Timeout | undefined;
      const delay = Math.min(Math.max(Date.now() - since, LOOK_EVERY.least), LOOK_EVERY.most);
      const look = new Promise<'look'>((resolve) => (timer = setTimeout(resolve, delay, 'look')));
      const first = await Promise.race([closed, look]).finally(() => clearTimeout(timer));
      if (first !== 'look') return { result: first, length };
      if (!(await isAtWork().catch(() => false))) return { length };
    }
  };
}
