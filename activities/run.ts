// Sends a step's call, if the state is still the one that it was prepared with.
import type { Outcome } from '../contract/protocol/messages.js';
import type { Json } from '../contract/common/json.js';
import { evidence } from '../contract/common/storable.js';
import { effectOfEarlier } from './already-done.js';
import { authorise } from './authorisation/index.js';
import { effectOf, packResult } from './hooks/effect.js';
import { explain, notSent } from './hooks/failure.js';
import { forwardLate, type Invocation, type OnLate, type Sent } from './hooks/invocation.js';
import { isIntended, stateAfterRepeat, stateAfterWrite } from './intended.js';
import { tokensOf } from './later/tokens.js';
import { stateByLookup } from './look-up.js';
import { partContext, refuseRest } from './parts.js';
import { refuseIfStale } from './prepare.js';

export async function runCall(invocation: Invocation, onLate: OnLate): Promise<Outcome> {
  const { tool, terms, work } = invocation;
  const stale = refuseRest(invocation) ?? (await refuseIfStale(invocation));
  if (stale) return stale;
  // Whether a state read after the write can be attributed to this attempt.
  let ownsState = !work.again;
  // Set if the state that the call writes is already there. A resend then overwrites nothing, and brings a result.
  let intended: Json | undefined;
  let { before } = work;
  try {
    const now = await invocation.snapshot(undefined);
    // The rest of a batch starts from the state that its part left, or from the present one if that is not known.
    if (work.done !== undefined) before = work.doneState ?? (work.again ? before : now?.state);
    const unchanged = now && invocation.same(now.state, before);
    // An earlier attempt may have made the change. A lookup can tell; without one, a resend under the same key is the only way.
    const resendsBlindly = work.again && terms.idempotency === 'key' && !tool.lookup;
    if (now && !unchanged && !resendsBlindly) {
      if (work.again && (await isIntended(invocation, now))) intended = now.state;
      else return notSent('changed', 'the state changed after the call was prepared', evidence(now.state));
    }
    ownsState ||= unchanged === true && !now?.blind;
  } catch (error) {
    return notSent('unreadable', `the state could not be read first: ${explain(error)}`);
  }

  let reported: { after: unknown; shown?: boolean } | undefined;
  async function outcomeOf({ attempt, returned, already }: Sent, mayReadState: boolean): Promise<Outcome> {
    if (already)
      return { kind: 'attempted', attempt, effect: await effectOfEarlier(invocation, already, mayReadState, intended) };
    const wrote = reported && (reported.after ?? null);
    if (attempt.deferred && reported) {
      const { effect } = await packResult(invocation, undefined, () => Promise.resolve(wrote));
      return { kind: 'attempted', attempt, effect: { after: effect.after, bytes: 0 } };
    }
    if (attempt.outcome !== 'ok') return { kind: 'attempted', attempt };
    if (attempt.accepted && work.reads) delete attempt.accepted;
    if (attempt.accepted && (tool.lookup ?? tool.snapshot)) {
      const { effect } = await packResult(invocation, returned, () => Promise.resolve(wrote));
      const message = `the provider answered with status ${attempt.status}, and the change has not shown yet`;
      return { kind: 'attempted', attempt: { ...attempt, outcome: 'unknown', message }, effect };
    }
    const effect = await effectOf(invocation, returned, async (result) => {
      if (reported) return wrote;
      if (intended !== undefined) return stateAfterRepeat(invocation, intended, result);
      if (mayReadState) {
        const state = await stateAfterWrite(invocation, result);
        // A worker that was frozen may have read it after its lock had lapsed, when it can be another saga's.
        if (!invocation.lockHasLapsed()) return state;
      }
      return stateByLookup(invocation);
    });
    if (reported && !reported.shown && tool.snapshot) effect.unread = true;
    return { kind: 'attempted', attempt, effect };
  }

  const refusal = await authorise(invocation);
  if (refusal) return { kind: 'attempted', attempt: refusal };
  const sent = await invocation.send((context) =>
    tool.run(
      tokensOf(invocation.host).addTo({
        ...context,
        ...partContext(invocation),
        before: structuredClone(before),
        wrote: (after: unknown, options?: { shown?: boolean }) => (reported = { after, shown: options?.shown }),
      }),
    ),
  );
  // By then its lock may have lapsed, so the state may be someone else's.
  forwardLate(sent, (late) => outcomeOf(late, false), onLate);
  return outcomeOf(sent, ownsState);
}
