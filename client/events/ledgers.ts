// Every ledger that a saga has had, in order, through continue-as-new, follow-ups and resets.
import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded, type Ledger } from '../../contract/ledger/ledger.js';
import type { RunRef } from '../../contract/protocol/messages.js';
import type { Link } from '../link.js';
import { readIfKept } from '../operator/audit/earlier-runs.js';

/** How often it looks for the follow-up of a saga that closed for being idle. */
const REOPEN_POLL = 1000;

export interface Version {
  ledger: Ledger;
  /** `loaded`: a new run starts from it. `base`: the reader has been told of it. `gap`: what came before it is gone. */
  as?: 'loaded' | 'base' | 'gap';
}

interface Run extends Required<RunRef> {
  isResumed: boolean;
  isReset: boolean;
  revision: number;
  since: number;
}

/** An idle saga closes by itself and its next call opens it again, so to a reader it stays open. */
function asOpen(ledger: Ledger): Ledger {
  if (ledger.live?.closing !== 'idle' || ledger.stop) return ledger;
  const status = hasEnded(ledger.status) ? 'running' : ledger.status;
  return { ...ledger, status, live: { ...ledger.live, closing: undefined } };
}

/** The unread runs that reach `revision`, the oldest first, and the last ledger before those. */
async function runsFrom(
  link: Link,
  head: RunRef,
  revision: number,
  read: ReadonlySet<string>,
): Promise<{ runs: Run[]; base?: Ledger }> {
  const [runs, seen, pending]: [Run[], Set<string>, RunRef[]] = [[], new Set(read), [head]];
  let [base, keySeed]: [Ledger?, string?] = [];
  for (const ref of pending) {
    const log = seen.has(ref.runId ?? '') ? undefined : await readIfKept(link, ref);
    if (!log || seen.has(log.runId)) continue;
    seen.add(log.runId);
    const { workflowId, runId, from, resets, startedAt } = log;
    const ledger = await log.sagaLedger();
    // Once retention has forgotten a workflow, another saga can take its id.
    if (ledger.setup && ledger.setup.keySeed !== (keySeed ??= ledger.setup.keySeed)) continue;
    // A reset can have gone back past later runs. What follows the head is found once the head has been read to its end.
    if (ref !== head && log.closed?.next) pending.push({ workflowId, runId: log.closed.next });
    if (ref !== head && resets.length === 0 && ledger.revision < revision) {
      if (ledger.revision >= (base?.revision ?? 0)) base = ledger;
      continue;
    }
    const since = resets.at(-1)?.at ?? startedAt;
    runs.push({ workflowId, runId, isResumed: !!from, isReset: resets.length > 0, revision: ledger.revision, since });
    if (from) pending.push(from);
    for (const id of resets.flatMap(({ runIds }) => runIds)) if (id) pending.push({ workflowId, runId: id });
  }
  return { runs: runs.sort((a, b) => a.revision - b.revision || a.since - b.since), base };
}

/** Starts before `revision`, and ends once the saga has. */
export async function* ledgersOf(
  link: Link,
  id: string,
  revision: number,
  signal: AbortSignal,
): AsyncGenerator<Version> {
  const { backend } = link;
  const read = new Set<string>();
  let last: Ledger | undefined;
  const version = (ledger: Ledger, as?: Version['as']): Version => ({ ledger: (last = asOpen(ledger)), as });
  const endOf = async (run: Run): Promise<Ledger> => (await backend.readRun(run)).sagaLedger();
  for (;;) {
    signal.throwIfAborted();
    const { workflowId, runId } = await backend.locate(id);
    if (read.has(runId)) {
      if (!last || hasEnded(last.status)) return;
      await sleep(REOPEN_POLL, undefined, { signal });
      continue;
    }
    const { runs, base } = await runsFrom(link, { workflowId, runId }, last?.revision ?? revision, read);
    if (base && !last) yield version(base, 'base');
    for (const run of runs) {
      read.add(run.runId);
      let as: Version['as'] = run.isResumed ? (last ? 'loaded' : 'gap') : undefined;
      for await (const ledger of backend.replay(run, signal)) {
        // A reset run only repeats an earlier one. The run that follows it says what the reset has changed.
        if (!run.isReset) yield version(ledger, as);
        as = undefined;
      }
      // A run that was terminated could not record that.
      if (!run.isReset && !(last && hasEnded(last.status))) yield version(await endOf(run), as);
    }
  }
}
