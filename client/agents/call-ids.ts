// Which tool calls are the same call. Some providers use an id again in each turn (`call_0`), so a model's id cannot say.
import { randomUUID } from 'node:crypto';
import { senderOf } from '../../workflows/machine/index.js';
import { requestDigest as digestOf } from '../../contract/common/hash.js';
import { type AgentResult, resultOf } from './results.js';
import type { Message } from './turns.js';

export interface CallIds {
  /** Your own id, different for each call. Sent again, it gives the stored result and runs nothing. */
  callId?: string;
  /** The model's id for the call, in place of `callId`. If it has been used before, a read runs again and nothing else does. */
  toolCallId?: string;
  /** With `toolCallId`: names the model's response, such as its id. The same id in another response is a new call. */
  turn?: string | number;
  /** @internal With `toolCallId`: equal when the framework itself runs the call again, before the model has had a result. */
  task?: string;
  /** @internal One of several sessions on the saga. Its "undo that" takes back only its own actions. */
  session?: string;
  /** @internal The conversation so far. The call belongs to the turn of its latest user message. */
  messages?: Message[];
}

export interface SendIds {
  callId: string;
  sender: string;
  session?: string;
  /** The id for a request that is safe to repeat, and so should not get an earlier call's answer. */
  repeatableId: string;
  /** Whether an answer that `first` asked for may belong to another call with the same id. */
  mayBeOtherCall(first: string | undefined): boolean;
}

export function sendIdsOf({ callId, toolCallId, turn, task = randomUUID(), session }: CallIds): SendIds {
  const sender = senderOf(session ?? '', digestOf(task));
  if (callId !== undefined || !toolCallId) {
    const id = callId ?? randomUUID();
    return { callId: id, sender, session, repeatableId: id, mayBeOtherCall: () => false };
  }
  const id = turn ? digestOf(turn, toolCallId) : toolCallId;
  return {
    callId: id,
    sender,
    session,
    repeatableId: digestOf(id, sender),
    mayBeOtherCall: (first) => first !== sender,
  };
}

const IF_RESENT = 'If it is the same request sent again, nothing more is needed.';

/** The answer to a write or a plan that has an earlier one's id. `earlier` is that one's result now. */
export function notRunAgain(earlier: AgentResult, { overwritten = false } = {}): AgentResult {
  const since = overwritten ? ' A later action has changed the same thing.' : '';
  const message = `Nothing was run now, because this call has the id and arguments of ${earlier.action}. About that one: ${earlier.message}${since}`;
  return resultOf(overwritten ? 'needs-attention' : earlier.status, message, {
    action: earlier.action,
    result: earlier.result,
    kept: earlier.kept,
    resent: true,
    next: `${IF_RESENT} If the user wants it done once more, call run_plan with it, and a new goal that says why.`,
  });
}

export function notUndoneAgain(): AgentResult {
  return resultOf('not-undone', 'Nothing was undone now, because this request has the id of an earlier undo.', {
    resent: true,
    next: `${IF_RESENT} To see what is left, call list_actions. To undo one more action, give its id to undo_action.`,
  });
}
