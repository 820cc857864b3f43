// Does one piece of work with the tool that it names: prepare, run, look up, undo or verify.
import type { Logger } from 'pino';
import { scrubbingClips } from '../contract/secrets/clipping.js';
import { formatFault } from '../contract/errors.js';
import type { Outcome, Work } from '../contract/protocol/messages.js';
import { didYouMean } from '../contract/common/suggest.js';
import { clip, excerpt } from '../contract/common/text.js';
import { traceIdOf } from '../contract/protocol/trace.js';
import { blobsFor } from '../platform/blobs/content.js';
import { unwatched } from '../platform/http/watch-requests.js';
import { authorise } from './authorisation/index.js';
import { termsOfCall } from './call-terms.js';
import { cannotPerform, explain } from './hooks/failure.js';
import type { Host } from './host.js';
import { Invocation, type Job, type OnLate } from './hooks/invocation.js';
import { readLater } from './later/read.js';
import { tokensOf } from './later/tokens.js';
import { type Handler, releaseSettled, writeUnderLock } from './locks/under-lock.js';
import { lookUp } from './look-up.js';
import { readRecords } from './other-workers/record.js';
import type { Task } from './ports.js';
import { prepare } from './prepare.js';
import { runCall } from './run.js';
import { Secrets } from './hooks/secrets.js';
import { ForeignReference, unpackWork } from './hooks/stored-values.js';
import { runUndo, verifyUndo } from './undo.js';

const HANDLERS = { run: runCall, lookup: lookUp, undo: runUndo, verify: verifyUndo };

export function createJob(stored: Work, host: Host, task: Task, log: Logger): Job {
  const { saga, step, tool } = stored;
  const { tools } = host.catalog;
  // A call to a mistyped tool may hold the secrets of any other.
  const candidates = tools.has(tool) ? [tools.get(tool)] : [...tools.values()];
  const secretFields = new Set(candidates.flatMap((entry) => entry?.tool.secrets ?? []));
  const secrets = new Secrets(stored, [...secretFields], host.credentials());
  const blobs = unwatched(blobsFor(host.store, { namespaceId: host.namespaceId, saga, step }));
  return { stored, host, task, secrets, blobs, log: secrets.logger(log) };
}

export async function performWork(work: Work, host: Host, task: Task): Promise<Outcome> {
  const { saga, step, tool, key, context } = work;
  const log = host.logger.child({ saga, step, tool, key, traceId: traceIdOf(context) });
  const job = createJob(work, host, task, log);
  const { secrets } = job;
  const outcome = secrets.redact(await scrubbingClips(secrets.text, () => dispatch(job)), work);
  if (outcome.kind === 'attempted') {
    const { found: _found, ...attempt } = outcome.attempt;
    const { deferred, outcome: how } = attempt;
    // Waiting for a provider is no fault. Its handle stays out, since that can be a signed address.
    if (deferred && how === 'unknown')
      log.info({ until: deferred.until, requestId: attempt.requestId }, `${work.kind} deferred`);
    else log[how === 'ok' ? 'info' : 'warn'](attempt, `${work.kind} ${how}`);
  } else if (outcome.kind === 'checked') log.info({ answer: outcome.check.answer }, work.kind);
  else if (outcome.kind === 'objected' && !work.ahead) log.info({ reason: outcome.reason }, 'call stopped');
  return outcome;
}

async function dispatch(job: Job): Promise<Outcome> {
  const { stored, host, secrets } = job;
  const { tools } = host.catalog;
  let work: Work;
  try {
    work = await unpackWork(stored, host.store);
  } catch (error) {
    if (error instanceof ForeignReference) return { kind: 'objected', reason: explain(error) };
    return cannotPerform(stored, explain(error), 'unreadable');
  }
  secrets.learnPersisted('args', work.args);
  secrets.learn('snapshot', [work.before, work.after, work.doneState]);
  secrets.learn('result', work.result);
  secrets.learn('result', work.done);
  const entry = tools.get(work.tool);
  if (!entry && work.first && work.first !== 'rest') {
    const reason = `there is no tool ${excerpt(work.tool)}${didYouMean(work.tool, [...tools.keys()])}`;
    return { kind: 'objected', reason };
  }
  if (!entry) return cannotPerform(work, `this worker has no tool ${work.tool}`);
  if (work.kind === 'prepare') {
    const refusal = await authorise(new Invocation(job, work, entry, work.args));
    if (refusal?.cause === 'barred') return { kind: 'objected', reason: refusal.message ?? '' };
    return refusal ? { kind: 'attempted', attempt: refusal } : prepare(job, work, entry);
  }

  const parsed = await entry.input.parse(work.args);
  if ('faults' in parsed) {
    const faults = parsed.faults.map(formatFault).join('; ');
    return cannotPerform(work, clip(`the recorded arguments do not fit this worker's tool: ${faults}`, 500));
  }
  let invocation = new Invocation(job, work, entry, parsed.value);
  try {
    if (entry.terms.perCall)
      invocation = new Invocation(job, work, { ...entry, terms: await termsOfCall(invocation) }, parsed.value);
  } catch (error) {
    return cannotPerform(work, explain(error));
  }
  if (work.again && invocation.terms.idempotency === 'none')
    return cannotPerform(work, "this worker's tool is not safe to send twice");
  return writeOrRead(HANDLERS[work.kind], invocation);
}

async function writeOrRead(handle: Handler, invocation: Invocation): Promise<Outcome> {
  const { work, host, secrets, job } = invocation;
  const reportLate: OnLate = (late) => host.reportLate(job.stored, secrets.redact(late, job.stored));
  const tokens = tokensOf(host);
  if (work.kind !== 'lookup') await tokens.load();
  secrets.addToken(tokens.of({ saga: work.saga, key: work.restKey ?? work.key }));
  if (work.kind === 'run' || work.kind === 'undo') {
    const outcome = await writeUnderLock(handle, invocation, reportLate);
    if (outcome.kind === 'attempted' && outcome.attempt.deferred) await tokens.keep();
    return outcome;
  }
  const outcome = (await readRecords(invocation)) ?? (await readLater((each) => handle(each, reportLate), invocation));
  await releaseSettled(invocation, outcome);
  return outcome;
}
