// The effect of a call whose resend was answered "already done".
import type { Json } from '../contract/common/json.js';
import type { AlreadyDone } from '../contract/errors.js';
import type { Effect } from '../contract/protocol/messages.js';
import { effectOf, NO_RESULT, readStateAfter } from './hooks/effect.js';
import type { Invocation } from './hooks/invocation.js';

/** `ownsState` says whether a state that is read now can be attributed to the call. `intended` is one that already was. */
export async function effectOfEarlier(
  invocation: Invocation,
  { result }: AlreadyDone,
  ownsState: boolean,
  intended: Json | undefined,
): Promise<Effect> {
  const effect = await effectOf(invocation, result === undefined ? NO_RESULT : result, async (known) => {
    if (intended !== undefined) return intended;
    const state = ownsState ? await readStateAfter(invocation, known) : undefined;
    // If the old state still shows, the read is behind, and says nothing about what the call left.
    const isOwn = state !== undefined && !invocation.lockHasLapsed() && !invocation.same(state, invocation.work.before);
    return isOwn ? state : undefined;
  });
  return result === undefined ? { ...effect, resultLost: 'the provider only said that it was already done' } : effect;
}
