// A call whose resend was answered "already done": its effect, and its undo if that answer had no result.
import type { Json } from '../contract/common/json.js';
import type { AlreadyDone } from '../contract/errors.js';
import type { Effect } from '../contract/protocol/messages.js';
import { effectOf, NO_RESULT, readStateAfter, resultNotKnown } from './hooks/effect.js';
import type { Invocation } from './hooks/invocation.js';

/** `ownsState` says whether a state that is read now can be attributed to the call. `intended` is one that already was. */
export function effectOfEarlier(
  invocation: Invocation,
  { result }: AlreadyDone,
  ownsState: boolean,
  intended: Json | undefined,
): Promise<Effect> {
  return effectOf(invocation, result === undefined ? NO_RESULT : result, async (known) => {
    if (intended !== undefined) return intended;
    const state = ownsState ? await readStateAfter(invocation, known) : undefined;
    // If the old state still shows, the read is behind, and says nothing about what the call left.
    const isOwn = state !== undefined && !invocation.lockHasLapsed() && !invocation.same(state, invocation.work.before);
    return isOwn ? state : undefined;
  });
}

/** Lets an undo go ahead with no result, as long as its hooks never ask for one. */
export class MissingResult {
  static readonly WHY = 'the provider only said that it was already done';
  wasRead = false;

  /** A copy of the context reads it too, or the copy would hold `undefined` and the undo could miss its target. */
  hideIn<Context extends object>(context: Context): Context {
    const get = (): never => {
      this.wasRead = true;
      return resultNotKnown();
    };
    return Object.defineProperty(context, 'result', { get, enumerable: true });
  }
}
