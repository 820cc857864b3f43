// Where a live saga takes calls, undos and checks, each as an Update.
import { ApplicationFailure, CancellationScope, condition, defineUpdate, setHandler } from '@temporalio/workflow';
import { isObject, jsonBytes } from '../contract/json.js';
import type { Step } from '../contract/ledger.js';
import type { CheckReply, LiveCall, LiveRequest } from '../contract/live.js';
import { LIVE_UPDATE, RUN_CLOSING } from '../contract/names.js';
import { perform } from './activities.js';
import { accepted, type Desk } from './desk.js';
import { advance, answerTo, checkReply, isKnown, record, take, trialOf } from './machine/index.js';
import { env, isResetRun, wasReset } from './run.js';

/** Temporal holds back an 11th Update while ten are open, so a few places stay free for those that answer at once. */
const MAX_OPEN = 6;
/** A larger answer is read from history. `MAX_OPEN` of these can leave in one message, which Temporal limits to 4 MiB. */
const ANSWER_BYTES = 128 * 1024;

/** `null` means that the request is taken, and its answer will be in history. */
type LiveAnswer = NonNullable<ReturnType<typeof answerTo>> | CheckReply | null;

export function openCounter(desk: Desk): void {
  let open = 0;
  const closing = (): ApplicationFailure => ApplicationFailure.nonRetryable('The run is closing.', RUN_CLOSING);

  async function answer(request: LiveRequest): Promise<LiveAnswer> {
    if (!desk.isLoaded) await desk.loaded();
    if (wasReset()) desk.wake();
    if (desk.closing || isResetRun()) throw closing();
    const ledger = accepted(take(desk.ledger, request, Date.now()));
    if (request.ask === 'check') return check(desk, request);
    if (ledger !== desk.ledger) desk.update(ledger);

    // Only what history holds is answered. The condition is tested often, so it looks only when that has changed.
    let seen: unknown;
    let found: ReturnType<typeof answerTo>;
    const isAnswered = (): boolean => {
      if (seen !== desk.stored) found = desk.stored && answerTo(desk.stored, request.digest, Date.now());
      seen = desk.stored;
      return found !== undefined;
    };
    const stays = open < MAX_OPEN;
    const isStored = (): boolean => desk.stored !== undefined && isKnown(desk.stored, request.digest);
    if (stays) open++;
    await condition(() => isAnswered() || desk.closing || (!stays && isStored()));
    if (stays) open--;
    if (!isStored()) throw closing();
    return found && jsonBytes(found) <= ANSWER_BYTES ? found : null;
  }

  setHandler(
    defineUpdate<LiveAnswer, [LiveRequest]>(LIVE_UPDATE),
    (request: LiveRequest) => CancellationScope.nonCancellable(() => answer(request)),
    {
      description: "A live saga's calls, undos and checks, as the SDK sends them",
      validator: (request: LiveRequest) => {
        if (!isWellFormed(request)) accepted({ refusal: 'that is not a request of the SDK' });
        if (desk.closing) throw closing();
        if (desk.isLoaded && !isResetRun()) accepted(take(desk.ledger, request, Date.now()));
      },
    },
  );
}

export function isWellFormed(request: unknown): boolean {
  if (!isObject(request) || typeof request.digest !== 'string') return false;
  const { ask, select, tool, callId, likeness, args } = request;
  if (ask === 'note') return [request.kind, request.key, request.value].every((text) => typeof text === 'string');
  if (ask === 'undo')
    return (
      isObject(select) &&
      [select.step, select.matching, select.to].every((text) => text === undefined || typeof text === 'string')
    );
  return (
    (ask === 'call' || ask === 'check') &&
    args !== undefined &&
    [tool, callId, likeness].every((text) => typeof text === 'string')
  );
}

/** Prepares the call on a scratch ledger, and stops before anything that would follow. */
async function check(desk: Desk, request: LiveCall & { digest: string }): Promise<CheckReply> {
  let trial = trialOf(desk.ledger, request, Date.now());
  for (;;) {
    const step = trial.steps[0] as Step;
    if (step.call ?? (step.state !== 'pending' || step.attempts.length > 0)) return checkReply(step);
    const { ledger, move } = advance(trial, env());
    if (move.kind !== 'work') return checkReply(step);
    trial = record(ledger, move.work, await perform(move.work, step, (schedule) => schedule(undefined)), Date.now());
  }
}
