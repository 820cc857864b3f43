// Reads the world to learn whether a call that got no answer has happened.
import { isObject, type Json } from '../contract/common/json.js';
import type { CheckReport, Effect, Outcome } from '../contract/protocol/messages.js';
import { evidence } from '../contract/common/storable.js';
import { excerpt } from '../contract/common/text.js';
import { effectOf, readStateAfter } from './hooks/effect.js';
import { failedRead } from './hooks/failure.js';
import type { Invocation } from './hooks/invocation.js';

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
      const readAfter = async (result: Json | undefined): Promise<unknown> =>
        found.after === undefined && work.accepted ? await readStateAfter(invocation, result) : found.after;
      return checked({ answer: 'found' }, await effectOf(invocation, found.result, readAfter));
    }
    const now = await invocation.snapshot(work.result);
    if (!now || now.blind) return checked({ answer: 'blind' });
    const unchanged = invocation.same(now.state, work.before);
    // The provider has said that it will act, so the change that follows comes from this call.
    const carriedOut = work.after === undefined ? !unchanged : invocation.same(now.state, work.after);
    if (work.accepted && work.result !== undefined && carriedOut)
      return checked({ answer: 'found' }, await effectOf(invocation, work.result, () => Promise.resolve(now.state)));
    return checked(unchanged ? { answer: 'absent' } : { answer: 'changed', found: evidence(now.state) });
  } catch (error) {
    return checked(failedRead(error, tool));
  }
}

export async function callLookup(invocation: Invocation): Promise<{ result: unknown; after?: unknown } | null> {
  const { tool, work } = invocation;
  const found: unknown = await invocation.call((context) =>
    tool.lookup?.({ ...context, before: structuredClone(work.before) }),
  );
  invocation.secrets.learn('result', found);
  // A forgotten `return` must not pass for proof that nothing happened.
  if (found === null || (isObject(found) && 'result' in found)) return found as { result: unknown } | null;
  throw new TypeError(`lookup must return { result } or null, not ${excerpt(found, 100)}`);
}
