// Reads the world to learn whether a call that got no answer has happened.
import { isObject, type Json } from '../contract/common/json.js';
import type { CheckReport, Effect, Outcome } from '../contract/protocol/messages.js';
import { evidence } from '../contract/common/storable.js';
import { excerpt } from '../contract/common/text.js';
import { effectOf, NO_RESULT, readStateAfter } from './hooks/effect.js';
import { failedRead } from './hooks/failure.js';
import type { Invocation } from './hooks/invocation.js';
import { isExactly, isIntended } from './intended.js';
import { isPart, partContext, readPart, type ReportedPart } from './parts.js';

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
      const found = await callLookup(invocation);
      if (!found) return checked({ answer: 'absent' });
      if (isPart(found)) return checked(await readPart(invocation, found));
      const effect =
        found.after === undefined && work.accepted
          ? effectOfAccepted(invocation, found.result, (result) => readStateAfter(invocation, result))
          : effectOf(invocation, found.result, () => Promise.resolve(found.after));
      return checked({ answer: 'found' }, await effect);
    }
    const now = await invocation.snapshot(work.result);
    if (!now || now.blind) return checked({ answer: 'blind' });
    // Only a lookup can tell the rest of a call from its first part.
    if (work.done !== undefined) return checked({ answer: 'blind' });
    const unchanged = invocation.same(now.state, work.before);
    // With no state to wait for, any change ends the wait. The step then says that the call was only accepted.
    const carriedOut = work.after === undefined ? !unchanged : invocation.same(now.state, work.after);
    if (work.accepted && (work.result !== undefined || !work.deferred) && carriedOut) {
      // The answer may have had a result that could not be stored.
      const result = work.result === undefined ? NO_RESULT : work.result;
      const effect = await effectOfAccepted(invocation, result, () => Promise.resolve(now.state));
      return checked({ answer: 'found' }, effect);
    }
    // A deferred call is compared only once its deadline has passed, when it is like any call with no answer.
    if (!unchanged && (!work.accepted || work.deferred) && (await isIntended(invocation, now)))
      return checked({ answer: 'found' }, await effectOf(invocation, NO_RESULT, () => Promise.resolve(now.state)));
    return checked(unchanged ? { answer: 'absent' } : { answer: 'changed', found: evidence(now.state) });
  } catch (error) {
    return checked(failedRead(error, tool));
  }
}

/**
 * An accepted call is seen some time after it took effect, so the state may hold someone else's change too. It counts
 * as what the call left only if it is exactly what `wrote()` reported. Otherwise an undo would overwrite that change.
 */
async function effectOfAccepted(
  invocation: Invocation,
  returned: unknown,
  read: (result: Json | undefined) => Promise<Json | undefined>,
): Promise<Effect> {
  const { after: reported } = invocation.work;
  let isOwn = false;
  const effect = await effectOf(invocation, returned, async (result) => {
    const state = await read(result);
    // A reported state may name only the part to wait for.
    if (state !== undefined && reported !== undefined) isOwn = isExactly(invocation, state, reported);
    return state;
  });
  return isOwn ? effect : { ...effect, after: undefined, unchanged: undefined };
}

/** The state that a call has left, if its lookup tells. A lookup that is behind can show a part, which is not that state. */
export async function stateByLookup(invocation: Invocation): Promise<unknown> {
  const found = invocation.tool.lookup && (await callLookup(invocation));
  return isPart(found) ? undefined : found?.after;
}

interface Found {
  result: unknown;
  after?: unknown;
}

export async function callLookup(invocation: Invocation): Promise<Found | ReportedPart | null> {
  const { tool, work } = invocation;
  const found: unknown = await invocation.call((context) =>
    tool.lookup?.({ ...context, ...partContext(invocation), before: structuredClone(work.before) }),
  );
  invocation.secrets.learn('result', found);
  // A forgotten `return` must not pass for proof that nothing happened.
  if (found === null || isPart(found) || (isObject(found) && 'result' in found))
    return found as Found | ReportedPart | null;
  throw new TypeError(`lookup must return { result } or null, not ${excerpt(found, 100)}`);
}
