// Does one piece of work with the tool that it names. It needs no Temporal, so a drill can drive it too.
import type { Logger } from 'pino';
import { blobsFor } from '../platform/blobs/content.js';
import type { Blobs, BlobStore } from '../contract/blobs.js';
import type { Catalog } from '../contract/catalog.js';
import { scrubbingClips } from '../contract/clipping.js';
import { formatFault } from '../contract/errors.js';
import type { NotSentCause } from '../contract/ledger.js';
import type { AttemptReport, Outcome, Work } from '../contract/messages.js';
import { didYouMean } from '../contract/suggest.js';
import { clip, excerpt } from '../contract/text.js';
import { traceIdOf } from '../contract/trace.js';
import { explain, notSent } from './failure.js';
import { Invocation } from './invocation.js';
import type { LateAnswers } from './late-answers.js';
import type { Locks } from './locks.js';
import { outOfDate, prepare } from './prepare.js';
import { lookUp, runCall } from './run.js';
import { Secrets } from './secrets.js';
import { underLock } from './under-lock.js';
import { runUndo, verifyUndo } from './undo.js';
import { stillTakenBack } from './undo-again.js';
import { NotOwn, wholeWork } from './whole.js';

export interface Host {
  catalog: Catalog;
  logger: Logger;
  locks: Locks;
  store: BlobStore;
  namespaceId: string;
  lateAnswers?: LateAnswers;
  /** Asked before a call is prepared, and last before anything is sent. It answers only to bar the work. */
  clear?: (invocation: Invocation, held: Work) => Promise<AttemptReport | undefined>;
}

export function blobsOf({ saga, step }: Work, { store, namespaceId }: Host): Blobs {
  return blobsFor(store, { namespaceId, saga, step });
}

export async function performWork(work: Work, host: Host): Promise<Outcome> {
  const { saga, step, tool, key, context } = work;
  const { tools } = host.catalog;
  // A call to a mistyped tool was meant for one of the others.
  const meant = tools.has(tool) ? [tools.get(tool)] : [...tools.values()];
  const secrets = new Secrets(work, [...new Set(meant.flatMap((entry) => entry?.tool.secrets ?? []))]);
  const log = host.logger.child({ saga, step, tool, key, traceId: traceIdOf(context) });
  const answer = await scrubbingClips(secrets.text, () => dispatch(work, host, secrets.logger(log), secrets));
  const outcome = secrets.seal(answer, work);
  if (outcome.kind === 'attempted') {
    const { found: _found, ...attempt } = outcome.attempt;
    log[attempt.outcome === 'ok' ? 'info' : 'warn'](attempt, `${work.kind} ${attempt.outcome}`);
  } else if (outcome.kind === 'checked') log.info({ answer: outcome.check.answer }, work.kind);
  else if (outcome.kind === 'objected' && !work.ahead) log.info({ reason: outcome.reason }, 'call stopped');
  return outcome;
}

/** This worker cannot take the work as it was recorded, and has called nothing. */
export function unfit({ kind }: Work, message: string, cause: NotSentCause = 'unfit'): Outcome {
  return kind === 'lookup' || kind === 'verify'
    ? { kind: 'checked', check: { answer: 'error', message } }
    : notSent(cause, message);
}

async function dispatch(held: Work, host: Host, log: Logger, secrets: Secrets): Promise<Outcome> {
  const { catalog, locks } = host;
  const blobs = blobsOf(held, host);
  let work: Work;
  try {
    work = await wholeWork(held, host.store);
  } catch (error) {
    if (error instanceof NotOwn) return { kind: 'objected', reason: explain(error) };
    return unfit(held, explain(error), 'unreadable');
  }
  secrets.hold('args', work.args);
  secrets.learn('snapshot', [work.before, work.after]);
  secrets.learn('result', work.result);
  const entry = catalog.tools.get(work.tool);
  if (!entry && work.first && work.first !== 'rest') {
    const reason = `there is no tool ${excerpt(work.tool)}${didYouMean(work.tool, [...catalog.tools.keys()])}`;
    return { kind: 'objected', reason };
  }
  if (!entry) return unfit(work, `this worker has no tool ${work.tool}`);
  if (work.kind === 'prepare') {
    const barred = await host.clear?.(new Invocation(work, entry, work.args, log, blobs, secrets), held);
    if (barred?.cause === 'barred') return { kind: 'objected', reason: barred.message ?? '' };
    return barred
      ? { kind: 'attempted', attempt: barred }
      : prepare(work, held.args, entry, catalog, log, blobs, secrets);
  }

  const parsed = await entry.input.parse(work.args);
  if ('faults' in parsed) {
    return unfit(
      work,
      clip(`the recorded arguments do not fit this worker's tool: ${parsed.faults.map(formatFault).join('; ')}`, 500),
    );
  }
  if (work.again && entry.terms.idempotency === 'none')
    return unfit(work, "this worker's tool is not safe to send twice");
  const invocation = new Invocation(work, entry, parsed.value, log, blobs, secrets);
  invocation.onLate = (late) => host.lateAnswers?.report(held, secrets.seal(late, held));
  invocation.clear = async () => host.clear?.(invocation, held);
  const run: typeof runCall = async (call) => (await outOfDate(call, catalog)) ?? runCall(call);
  const undo: typeof runUndo = async (call) => (await stillTakenBack(call)) ?? runUndo(call);
  const task = { run, lookup: lookUp, undo, verify: verifyUndo }[work.kind];
  return underLock(task, invocation, locks);
}
