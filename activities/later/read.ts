// A read for a request that the provider may answer later. A completion stands in for the answer of the tool's own
// `lookup`, so its result passes the same checks.
import { isObject } from '../../contract/common/json.js';
import { clip } from '../../contract/common/text.js';
import { type JobNews, READ_JOB, type ReadsJobs } from '../../contract/jobs.js';
import type { CheckReport, Outcome, Work } from '../../contract/protocol/messages.js';
import type { Tool } from '../../contract/tool.js';
import { type Answer, readCompletions } from '../../platform/blobs/completions.js';
import { effectOf } from '../hooks/effect.js';
import { explain, failedRead } from '../hooks/failure.js';
import { Invocation } from '../hooks/invocation.js';
import { isPart, partContext } from '../parts.js';
import { deferralOf } from './deferral.js';
import { failureKey } from './open-activity.js';

type Read = (invocation: Invocation) => Promise<Outcome>;

const checked = (check: CheckReport): Outcome => ({ kind: 'checked', check });

const adding = (outcome: Outcome, more: Partial<CheckReport>): Outcome =>
  outcome.kind === 'checked' ? { ...outcome, check: { ...outcome.check, ...more } } : outcome;

function withHooks({ job, work, entry, args, tool }: Invocation, hooks: Partial<Tool>): Invocation {
  const changed = Object.setPrototypeOf({ ...tool, ...hooks }, Object.getPrototypeOf(tool) as object) as Tool;
  return new Invocation(job, work, { ...entry, tool: changed }, args);
}

export async function readLater(read: Read, invocation: Invocation): Promise<Outcome> {
  const { work, host, job } = invocation;
  if (!(work.unanswered ?? work.deferred ?? work.accepted)) return read(invocation);
  let answers: Answer[];
  try {
    const key = work.restKey ?? work.key;
    answers = await invocation.within(() => readCompletions(host.store, key));
    const ofAttempt = answers.length === 0 && work.deferred && failureKey(key, work.deferred.startedAt);
    if (ofAttempt) answers = await invocation.within(() => readCompletions(host.store, ofAttempt));
  } catch (error) {
    const message = `the blob store could not be asked for a completion: ${explain(error)}`;
    if (work.completed) return checked({ answer: 'error', message });
    job.log.warn(message);
    answers = [];
  }
  // Two answers that differ prove nothing.
  const [answer] = answers.length > 1 ? [{ failed: 'the provider gave two different answers' } as Answer] : answers;
  return answer ? take(read, invocation, answer) : follow(read, invocation);
}

async function take(read: Read, invocation: Invocation, answer: Answer): Promise<Outcome> {
  const { work } = invocation;
  if (answer.result !== undefined) return takeResult(read, invocation, answer.result);
  if (answer.failed !== undefined) return adding(await poll(read, invocation), { gaveUp: answer.failed });
  if (isAmbiguous(invocation)) {
    const message = `the provider refused one of several requests, and another may still succeed: ${answer.refused}`;
    const polled = await poll(read, invocation);
    return polled.kind === 'checked' && polled.check.refused ? polled : adding(polled, { message });
  }
  // A batch can be refused halfway, so its tool is asked what was done first.
  const { lookup, verifyUndo, resumable } = invocation.tool;
  const mayBeBatch = work.kind === 'verify' ? resumable && verifyUndo : lookup;
  const seen = mayBeBatch ? await read(withHandle(invocation, () => undefined)) : undefined;
  if (seen?.kind === 'checked' && seen.check.part)
    return adding(seen, { message: answer.refused, part: { ...seen.check.part, final: true } });
  // So its refusal stands only once a read has shown that nothing was done.
  if (resumable && seen?.kind === 'checked' && seen.check.answer === 'found') return seen;
  if (resumable && seen?.kind === 'checked' && ['error', 'pending'].includes(seen.check.answer))
    return adding(seen, { answer: 'error' });
  return checked({ answer: 'absent', message: answer.refused, completed: true, refused: true });
}

/** Requests under one key share a token. Unless the provider takes them for one, nobody knows which it has refused. */
const isAmbiguous = ({ work, terms }: Invocation): boolean => work.several === true && terms.idempotency !== 'key';

/** Asks the toolkit how the request's job stands, if it follows one. */
async function follow(read: Read, invocation: Invocation): Promise<Outcome> {
  const { job, work, entry, args, tool } = invocation;
  const [readJob, handle] = [(tool as ReadsJobs)[READ_JOB], work.deferred?.handle];
  if (!readJob || handle === undefined) return poll(read, invocation);
  const isUndo = work.kind === 'verify';
  let news: JobNews;
  try {
    news = await invocation.call((context) => readJob({ ...context, handle }, isUndo ? 'undo' : 'call'));
  } catch (error) {
    return checked(failedRead(error, tool));
  }
  if (news.unclear === undefined) {
    const taken = await take(read, invocation, news);
    if (news.failed === undefined) return taken;
    // What a failed job leaves behind can look like its result.
    const isFound = !isUndo && taken.kind === 'checked' && taken.check.answer === 'found';
    return adding(isFound ? checked({ answer: 'changed', gaveUp: news.failed }) : taken, { jobFailed: true });
  }
  // No read will ever tell more, so it counts as any 202 of such a tool does.
  if (news.item !== undefined && !isUndo && work.deferred && !tool.lookup && !tool.snapshot) {
    const effect = await effectOf(invocation, news.item, () => Promise.resolve(undefined));
    const answer = { kind: 'attempted', attempt: { outcome: 'ok', accepted: true }, effect } as const;
    return { kind: 'late', startedAt: work.deferred.startedAt, answer };
  }
  // It is now watched like any accepted request. The status may become clear, so a blind read does not end the polls.
  const outcome = await read(
    isUndo ? invocation : new Invocation(job, { ...work, result: news.unclear } as Work, entry, args),
  );
  const isBlind = outcome.kind === 'checked' && outcome.check.answer === 'blind';
  return isBlind ? adding(outcome, { answer: 'pending', message: 'the status of its job is not clear' }) : outcome;
}

async function takeResult(read: Read, invocation: Invocation, result: unknown): Promise<Outcome> {
  const { work, tool } = invocation;
  invocation.secrets.learn('result', result);
  if (work.kind === 'verify') {
    const residue = isObject(result) && typeof result.residue === 'string' && { residue: clip(result.residue, 500) };
    // As after any acknowledged undo, the tool reads back if it can.
    return adding(await read(withHandle(invocation, () => undefined)), { completed: true, ...residue });
  }
  // The state now may hold someone else's change. Only the tool's lookup can know what this call wrote.
  const { lookup } = withHandle(invocation, () => undefined).tool;
  const found = tool.snapshot
    ? await invocation
        .call((context) => lookup?.({ ...context, ...partContext(invocation), before: structuredClone(work.before) }))
        .catch(() => null)
    : null;
  const after = found && 'result' in found ? found.after : undefined;
  return adding(await read(withHooks(invocation, { lookup: () => ({ result, after }) })), { completed: true });
}

async function poll(read: Read, invocation: Invocation): Promise<Outcome> {
  const { work, tool } = invocation;
  const hook = work.kind === 'verify' ? tool.verifyUndo : tool.lookup;
  // A snapshot cannot tell the provider's work from someone else's, so it does not end the wait early.
  if (!hook && work.deferred && work.scheduledAt < work.deferred.until) return checked({ answer: 'blind' });
  let said: Partial<CheckReport> | undefined;
  const outcome = await read(withHandle(invocation, (report) => (said = report)));
  // A hook that reports a refusal sees jobs, not only effects. So the requests that it has ruled out started no job.
  const knowsJob = work.deferred?.handle !== undefined || work.othersRuledOut;
  if (said?.refused && !knowsJob && isAmbiguous(invocation)) delete said.refused;
  return adding(outcome, said ?? {});
}

/** The tool's reads get the handle. `onSaid` takes the two answers that only a deferring tool gives. */
function withHandle(invocation: Invocation, onSaid: (report: Partial<CheckReport>) => unknown): Invocation {
  const { tool, work, secrets } = invocation;
  function wrap<Context, Found>(hook: ((context: Context) => Found) | undefined, notYet: unknown): typeof hook {
    if (!hook) return undefined;
    const wrapped = async (context: Context): Promise<unknown> => {
      const found: unknown = await hook.call(tool, { ...context, handle: structuredClone(work.deferred?.handle) });
      const deferral = deferralOf(found, invocation.now(), secrets);
      if (deferral)
        onSaid({
          answer: 'pending',
          ...(work.deferred ? { message: 'the provider is still working on it' } : deferral),
        });
      else if (isObject(found) && typeof found.refused === 'string' && !('result' in found) && !isPart(found))
        onSaid({ answer: 'absent', message: clip(found.refused, 500), refused: true });
      else return found;
      return notYet;
    };
    return wrapped as typeof hook;
  }
  return withHooks(invocation, { lookup: wrap(tool.lookup, null), verifyUndo: wrap(tool.verifyUndo, false) });
}
