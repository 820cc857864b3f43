// A step's call, and the lookup that settles an unanswered one.
import { formatFault } from '../contract/errors.js';
import { isObject, type Json, jsonBytes } from '../contract/json.js';
import type { CheckReport, Effect, Outcome } from '../contract/messages.js';
import { clip, excerpt } from '../contract/text.js';
import type { ResultContext } from '../contract/tool.js';
import { explain, failedCheck, notSent } from './failure.js';
import type { Invocation, Sent } from './invocation.js';
import { objectionIn } from './rules.js';
import { evidence, storable } from '../contract/storable.js';

export async function runCall(invocation: Invocation): Promise<Outcome> {
  const { tool, terms, work } = invocation;
  // Whether a state read after the write can be put down to this attempt.
  let ownsState = !work.again;
  try {
    const now = await invocation.snapshot(undefined);
    const unchanged = now && invocation.same(now.state, work.before);
    // The change may be this call's own. A lookup can tell; without one, only the key can.
    const resendsBlindly = work.again && terms.idempotency === 'key' && !tool.lookup;
    if (now && !unchanged && !resendsBlindly) {
      return notSent('changed', 'the state changed after the call was prepared', evidence(now.state));
    }
    ownsState ||= unchanged === true && !now?.blind;
  } catch (error) {
    return notSent('unreadable', `the state could not be read first: ${explain(error)}`);
  }

  let reported: { after: unknown } | undefined;
  async function outcomeOf({ attempt, returned }: Sent, mayReadState: boolean): Promise<Outcome> {
    if (attempt.outcome !== 'ok') return { kind: 'attempted', attempt };
    const wrote = reported && (reported.after ?? null);
    if (attempt.accepted && work.reads) delete attempt.accepted;
    if (attempt.accepted && (tool.lookup ?? tool.snapshot)) {
      const { effect } = await recordValues(invocation, returned, () => Promise.resolve(wrote));
      const message = `the provider answered with status ${attempt.status}, and the change has not shown yet`;
      return { kind: 'attempted', attempt: { ...attempt, outcome: 'unknown', message }, effect };
    }
    const effect = await effectOf(invocation, returned, async (result) => {
      if (reported) return wrote;
      if (mayReadState) return stateLeft(invocation, result);
      return tool.lookup && (await find(invocation))?.after;
    });
    return { kind: 'attempted', attempt, effect };
  }

  const sent = await invocation.send((context) =>
    tool.run({ ...context, before: structuredClone(work.before), wrote: (after) => (reported = { after }) }),
  );
  // By then its lock may have lapsed, so the state may be someone else's.
  void sent.late?.then(async (late) => late && invocation.onLate?.(await outcomeOf(late, false)));
  return outcomeOf(sent, ownsState);
}

export async function lookUp(invocation: Invocation): Promise<Outcome> {
  const { tool, work } = invocation;
  const { hooks, settleWithin } = invocation.terms;
  const checked = (check: CheckReport, effect?: Effect): Outcome => ({
    kind: 'checked',
    check,
    effect,
    terms: { hooks, settleWithin },
  });
  try {
    if (tool.lookup) {
      const found = await find(invocation);
      if (!found) return checked({ answer: 'absent' });
      const readAfter = async (result: Json | undefined): Promise<unknown> =>
        found.after === undefined && work.accepted ? await stateLeft(invocation, result) : found.after;
      return checked({ answer: 'found' }, await effectOf(invocation, found.result, readAfter));
    }
    const now = await invocation.snapshot(work.result);
    if (!now || now.blind) return checked({ answer: 'blind' });
    const unchanged = invocation.same(now.state, work.before);
    // The provider has said that it will act, so the change that follows is its doing.
    const carriedOut = work.after === undefined ? !unchanged : invocation.same(now.state, work.after);
    if (work.accepted && work.result !== undefined && carriedOut)
      return checked({ answer: 'found' }, await effectOf(invocation, work.result, () => Promise.resolve(now.state)));
    return checked(unchanged ? { answer: 'absent' } : { answer: 'changed', found: evidence(now.state) });
  } catch (error) {
    return checked(failedCheck(error, tool));
  }
}

async function find(invocation: Invocation): Promise<{ result: unknown; after?: unknown } | null> {
  const { tool, work } = invocation;
  const found: unknown = await invocation.call((context) =>
    tool.lookup?.({ ...context, before: structuredClone(work.before) }),
  );
  invocation.secrets.learn('result', found);
  // A forgotten `return` must not pass for proof that nothing happened.
  if (found === null || (isObject(found) && 'result' in found)) return found as { result: unknown } | null;
  throw new TypeError(`lookup must return { result } or null, not ${excerpt(found, 100)}`);
}

/** A read that may only have missed the call's effect does not show that the call changed nothing. */
async function stateLeft(invocation: Invocation, result: Json | undefined): Promise<Json | undefined> {
  const now = await invocation.snapshot(result);
  return now?.maybeHidden && invocation.same(now.state, invocation.work.before) ? undefined : now?.state;
}

type ReadAfter = (result: Json | undefined) => Promise<unknown>;

/** The result and the state that the call left, whole and as the ledger holds them. It never throws. */
async function recordValues(
  invocation: Invocation,
  returned: unknown,
  readAfter: ReadAfter,
): Promise<{ effect: Effect; whole: { result?: Json; after?: Json } }> {
  const { tool, log, secrets } = invocation;
  const effect: Effect = { bytes: 0 };
  const whole: { result?: Json; after?: Json } = {};
  try {
    secrets.learn('result', returned);
    whole.result = storable('its result', returned);
    secrets.hold('result', whole.result);
    effect.result = await invocation.pack('its result', whole.result);
  } catch (error) {
    effect.resultLost = explain(error);
  }
  try {
    const after = tool.snapshot ? await readAfter(whole.result) : undefined;
    if (after !== undefined) {
      secrets.learn('snapshot', after);
      whole.after = storable('the state that it left', after);
      secrets.hold('snapshot', whole.after);
      effect.after = await invocation.pack('the state that it left', whole.after);
    }
  } catch (error) {
    log.warn({ reason: explain(error) }, 'the state that the call left is not known');
  }
  return { effect, whole };
}

/** The call has happened, so nothing here may throw: whatever else fails, the ledger learns that much. */
async function effectOf(invocation: Invocation, returned: unknown, readAfter: ReadAfter): Promise<Effect> {
  const { tool, work, log } = invocation;
  const { effect, whole } = await recordValues(invocation, returned, readAfter);
  const withResult = <T>(hook: (context: ResultContext) => T | Promise<T>): Promise<T> =>
    invocation.call((context) =>
      hook({
        ...context,
        ...structuredClone({ before: work.before, after: whole.after }),
        result: effect.resultLost ? returned : structuredClone(whole.result),
      }),
    );
  effect.broken = await objectionsTo(invocation, returned, withResult);
  if (effect.broken && tool.onBroken === 'keep' && !changedNothing(invocation, whole.after)) effect.stays = true;
  if (tool.noUndo && (await withResult(tool.noUndo).catch(() => false))) effect.noUndo = true;
  if (tool.changedNothing && (await withResult(tool.changedNothing).catch(() => false))) effect.unchanged = true;
  try {
    if (tool.describeResult) effect.summary = clip(String(await withResult(tool.describeResult)), 500);
  } catch (error) {
    log.warn({ reason: explain(error) }, 'describeResult failed');
  }
  try {
    if (tool.describeUndo) effect.undoSummary = clip(String(await withResult(tool.describeUndo)), 500);
  } catch (error) {
    log.warn({ reason: explain(error) }, 'describeUndo failed');
  }
  return { ...effect, bytes: jsonBytes(effect) };
}

function changedNothing(invocation: Invocation, after: Json | undefined): boolean {
  try {
    return after !== undefined && invocation.same(after, invocation.work.before);
  } catch {
    return false;
  }
}

async function objectionsTo(
  { tool, entry }: Invocation,
  returned: unknown,
  withResult: (hook: (context: ResultContext) => unknown) => Promise<unknown>,
): Promise<string | undefined> {
  const objections: string[] = [];
  const output = await entry.output?.parse(returned);
  if (output && 'faults' in output)
    objections.push(`its result does not fit its output schema: ${output.faults.map(formatFault).join('; ')}`);
  for (const [name, postcondition] of Object.entries(tool.postconditions ?? {})) {
    const objection = await withResult(postcondition).then(
      objectionIn,
      (error) => `it could not be checked: ${explain(error)}`,
    );
    if (objection) objections.push(`postcondition "${name}": ${objection}`);
  }
  return objections.length > 0 ? clip(objections.join('; '), 1000) : undefined;
}
