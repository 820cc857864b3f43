// A live saga's ledger lets go of old steps and decisions with each new run. The earlier runs' histories have them.
import type { Ledger, Time } from '../../../contract/ledger.js';
import type { RunRef } from '../../../contract/messages.js';
import { secretsOf } from '../../../contract/secrets.js';
import { readRun, unlessGone } from '../../../platform/history/fetch.js';
import { ledgerOf } from '../../../platform/history/ledger.js';
import { describe, locate } from '../../../platform/history/locate.js';
import type { RunLog } from '../../../platform/history/run-log.js';
import { KEPT_IN_FULL } from '../../../workflows/machine/live/compact.js';
import { withArchive } from '../../archive.js';
import { type Link, reach } from '../../link.js';

type Run = Required<RunRef>;

export interface Past {
  head: Ledger;
  /** The earlier runs that have a ledger, the oldest first. They are read again one at a time, so none is held. */
  runs: Run[];
  /** For each step, the highest revision among the earlier runs that hold it. An archived step can leave and come back. */
  lastHeld: Map<string, number>;
  /** The secret values in all of them. */
  secrets: string[];
  /** Set when a run that held more is past the namespace's retention: all that is lost came before this. */
  lostBefore?: Time;
}

const READ_TIME = 300_000;

export function readHead(link: Link, id: string): Promise<{ head: Ledger; log: RunLog }> {
  const { client } = link;
  const read = async (): Promise<{ head: Ledger; log: RunLog }> => {
    const { workflowId, runId } = await locate(client, id);
    const log = await readRun(client, { workflowId, runId });
    return { head: await withArchive(link, await ledgerOf(client, log)), log };
  };
  return reach(link, read, READ_TIME);
}

export function readIfKept(link: Link, { workflowId, runId }: RunRef): Promise<RunLog | undefined> {
  const read = async (): Promise<RunLog | undefined> => {
    const run = runId ?? (await describe(link.client, workflowId))?.runId;
    return run ? unlessGone(readRun(link.client, { workflowId, runId: run })) : undefined;
  };
  return reach(link, read, READ_TIME);
}

/** A reset goes back to an earlier run, and the runs that had followed that one still happened. */
function neighbours({ workflowId, from, resets, closed }: RunLog): RunRef[] {
  const runIds = [...resets.flatMap((reset) => reset.runIds), closed?.next].filter(Boolean);
  return [...(from ? [from] : []), ...runIds.map((runId) => ({ workflowId, runId }))];
}

export async function pastOf(link: Link, head: Ledger, headLog: RunLog): Promise<Past> {
  const secrets = new Set(head.steps.flatMap(secretsOf));
  const runs: (Run & { revision: number })[] = [];
  const seen = new Set<string | undefined>([headLog.runId, headLog.closed?.next ?? '']);
  const pending = head.live ? neighbours(headLog) : [];
  let oldest = { ledger: head, startedAt: headLog.startedAt };
  let isCut = false;
  const lastHeld = new Map<string, number>();
  for (const next of pending) {
    if (seen.has(next.runId ?? next.workflowId)) continue;
    seen.add(next.runId ?? next.workflowId);
    const log = await readIfKept(link, next);
    const ledger = log?.ledger;
    // Once retention has forgotten a workflow, another saga can take its id.
    if (!log || (ledger && ledger.setup?.keySeed !== head.setup?.keySeed)) {
      isCut = true;
      continue;
    }
    if (next.runId === undefined && seen.has(log.runId)) continue;
    seen.add(log.runId);
    pending.push(...neighbours(log));
    if (!ledger || ledger.revision > head.revision) continue;
    runs.push({ workflowId: log.workflowId, runId: log.runId, revision: ledger.revision });
    for (const { id } of ledger.steps) lastHeld.set(id, Math.max(lastHeld.get(id) ?? 0, ledger.revision));
    for (const secret of ledger.steps.flatMap(secretsOf)) secrets.add(secret);
    if (ledger.revision < oldest.ledger.revision) oldest = { ledger, startedAt: log.startedAt };
  }
  const { live, decisions } = oldest.ledger;
  const letGo = Boolean(live?.retired?.digests.length) || decisions.length >= KEPT_IN_FULL;
  return {
    head,
    runs: runs.sort((a, b) => a.revision - b.revision),
    lastHeld,
    secrets: [...secrets],
    lostBefore: isCut && letGo ? new Date(oldest.startedAt).toISOString() : undefined,
  };
}
