// A live saga's ledger drops old steps and decisions with each new run. The earlier runs' histories have them.
import type { Ledger, Time } from '../../../contract/ledger/ledger.js';
import type { RunRef } from '../../../contract/protocol/messages.js';
import { secretsOf } from '../../../contract/secrets/redact.js';
import { KEPT_IN_FULL } from '../../../workflows/machine/index.js';
import type { StoredRun } from '../../backend.js';
import { type Link, unlessNotFound } from '../../link.js';
import { withArchive } from '../../read.js';

type Run = Required<RunRef>;

export interface EarlierRuns {
  head: Ledger;
  /** The earlier runs that have a ledger, the oldest first. They are read again one at a time, so none is held. */
  runs: Run[];
  /** For each step, the highest revision among the earlier runs that hold it. An archived step can leave and come back. */
  lastHeld: Map<string, number>;
  /** The ids of the branches in all of them. */
  branches: Set<string>;
  /** The secret values in all of them. */
  secrets: string[];
  /** Set when a run that held more is past the namespace's retention: all that is lost came before this. */
  lostBefore?: Time;
}

const READ_TIME = 300_000;

export async function readHead(link: Link, id: string): Promise<{ head: Ledger; log: StoredRun }> {
  const log = await link.backend.readRun(await link.backend.locate(id), READ_TIME);
  return { head: await withArchive(link, await log.sagaLedger()), log };
}

export async function readIfKept({ backend }: Link, { workflowId, runId }: RunRef): Promise<StoredRun | undefined> {
  runId ??= (await backend.describe(workflowId))?.runId;
  return runId ? unlessNotFound(backend.readRun({ workflowId, runId }, READ_TIME)) : undefined;
}

/** A reset goes back to an earlier run, and the runs that had followed that one still happened. */
function linkedRuns({ workflowId, from, resets, closed }: StoredRun): RunRef[] {
  const runIds = [...resets.flatMap((reset) => reset.runIds), closed?.next].filter(Boolean);
  return [...(from ? [from] : []), ...runIds.map((runId) => ({ workflowId, runId }))];
}

export async function earlierRunsOf(link: Link, head: Ledger, headLog: StoredRun): Promise<EarlierRuns> {
  const secrets = new Set(head.steps.flatMap(secretsOf));
  const runs: (Run & { revision: number })[] = [];
  const seen = new Set<string | undefined>([headLog.runId, headLog.closed?.next ?? '']);
  const pending = head.live ? linkedRuns(headLog) : [];
  let oldest = { ledger: head, startedAt: headLog.startedAt };
  let isCut = false;
  const lastHeld = new Map<string, number>();
  const branches = new Set(head.live?.branches?.map(({ id }) => id));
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
    pending.push(...linkedRuns(log));
    if (!ledger || ledger.revision > head.revision) continue;
    runs.push({ workflowId: log.workflowId, runId: log.runId, revision: ledger.revision });
    for (const { id } of ledger.steps) lastHeld.set(id, Math.max(lastHeld.get(id) ?? 0, ledger.revision));
    for (const { id } of ledger.live?.branches ?? []) branches.add(id);
    for (const secret of ledger.steps.flatMap(secretsOf)) secrets.add(secret);
    if (ledger.revision < oldest.ledger.revision) oldest = { ledger, startedAt: log.startedAt };
  }
  const { live, decisions } = oldest.ledger;
  const hasDropped = Boolean(live?.retired?.digests.length) || decisions.length >= KEPT_IN_FULL;
  return {
    head,
    runs: runs.sort((a, b) => a.revision - b.revision),
    lastHeld,
    branches,
    secrets: [...secrets],
    lostBefore: isCut && hasDropped ? new Date(oldest.startedAt).toISOString() : undefined,
  };
}
