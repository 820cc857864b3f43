// A live saga's calls, undos and checks. A client sends each as an Update; a parent workflow sends signals.
import { MAX_OPEN_UPDATES } from '../../../contract/limits.js';
import type { Page } from '../../../contract/protocol/journal.js';
import { isObject, jsonBytes } from '../../../contract/common/json.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { LiveRequest, ParentAnswer } from '../../../contract/ledger/live.js';
import { RUN_CLOSING } from '../../../contract/protocol/names.js';
import {
  advance,
  answerTo,
  checkReply,
  applyCommand,
  hasRequest,
  replyFor,
  acceptRequest,
  scratchLedger,
} from '../core.js';
import { refused } from './commands.js';
import { carry } from './journal.js';
import { addTask, type DryRun, ledgerOf, type Turn, setLedger } from './state.js';
import type { Refusal } from './types.js';
import { startActivity } from './work.js';

/** A larger answer is read from history. `MAX_OPEN_UPDATES` of these can leave in one message, which Temporal limits to 4 MiB. */
const ANSWER_BYTES = 128 * 1024;

export const CLOSING: Refusal = { type: RUN_CLOSING, message: 'The run is closing.' };

export function isLiveRequest(request: unknown): request is LiveRequest {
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

export function onRequest(turn: Turn, update: string, request: LiveRequest): void {
  const { state, env, actions } = turn;
  if (state.closing) return void actions.push({ type: 'refuse', update, refusal: CLOSING });
  const ledger = ledgerOf(state);
  const taken = acceptRequest(ledger, request, env.now);
  if ('refusal' in taken) return void actions.push({ type: 'refuse', update, refusal: refused(taken.refusal) });
  if (request.ask === 'check') return continueDryRun(turn, { update, ledger: scratchLedger(ledger, request, env.now) });
  if (taken.ledger !== ledger) setLedger(state, taken.ledger);
  const keptOpen = state.requests.filter((open) => open.keptOpen).length < MAX_OPEN_UPDATES;
  state.requests = [...state.requests, { update, request, keptOpen }];
}

/** Prepares the call, and stops before anything that would follow. */
export function continueDryRun(turn: Turn, { update, ledger }: DryRun): void {
  const step = ledger.steps[0] as Step;
  const isOver = step.call ?? (step.state !== 'pending' || step.attempts.length > 0);
  const next = isOver ? undefined : advance(ledger, turn.env);
  if (next?.move.kind === 'work') startActivity(turn, next.move.work, step, { update, ledger: next.ledger });
  else turn.actions.push({ type: 'reply', update, value: checkReply(step) });
}

/** Answers from what history holds, so that no caller is told more than the ledger will say. */
export function answerRequests(turn: Turn): void {
  const { state, env, actions } = turn;
  const { persisted, closing } = state;
  if (state.requests.length > 0)
    state.requests = state.requests.filter(({ update, request: { digest }, keptOpen }) => {
      const answer = persisted && answerTo(persisted, digest, env.now);
      const isTaken = (): boolean => persisted !== undefined && hasRequest(persisted, digest);
      // `null` means that the request is taken, and its answer will be in history.
      if (answer) actions.push({ type: 'reply', update, value: jsonBytes(answer) <= ANSWER_BYTES ? answer : null });
      else if ((closing || !keptOpen) && isTaken()) actions.push({ type: 'reply', update, value: null });
      else if (closing) actions.push({ type: 'refuse', update, refusal: CLOSING });
      else return true;
      return false;
    });
  if (persisted && state.unsent.length > 0)
    state.unsent = state.unsent.filter((digest) => {
      const answer = answerForParent(persisted, digest);
      if (answer) signalParent(turn, answer);
      return !answer;
    });
}

/** Sends the first answer that the ledger has, and has the reply carry the ledger's changes. That saves a marker. */
export function answerWithChanges(turn: Turn): void {
  const { state, env } = turn;
  for (const open of state.requests) {
    const answer = answerTo(ledgerOf(state), open.request.digest, env.now);
    if (!answer || jsonBytes(answer) > ANSWER_BYTES) continue;
    state.requests = state.requests.filter((other) => other !== open);
    return carry(turn, (journal) => ({
      type: 'reply',
      update: open.update,
      value: journal ? { ...answer, journal } : answer,
    }));
  }
}

/** The answer in a live Update's reply, without the page of the journal that it may carry. */
export function answerIn<Reply>(reply: Reply): Reply {
  if (!isObject(reply)) return reply;
  const { journal, ...answer } = reply as { journal?: Page };
  return journal ? (answer as Reply) : reply;
}

export function onParentRequest(turn: Turn, request: unknown): void {
  const { state, env } = turn;
  if (request === 'close') {
    const closed = applyCommand(ledgerOf(state), { action: 'close' }, 'signal', env);
    if ('ledger' in closed) setLedger(state, closed.ledger);
  } else if (isLiveRequest(request)) {
    const { digest } = request;
    const taken = acceptRequest(ledgerOf(state), request, env.now);
    if ('refusal' in taken)
      return signalParent(turn, { digest, ok: false, message: `The saga refused it: ${taken.refusal}.` });
    setLedger(state, taken.ledger);
    state.awaited = [...new Set(state.awaited).add(digest)];
    state.unsent = [...state.unsent, digest];
  }
}

function answerForParent(ledger: Ledger, digest: string): ParentAnswer | undefined {
  const step = ledger.steps.find(({ live }) => live?.digest === digest && live.settledAt);
  const reply = step && replyFor(ledger, step.id);
  return (
    reply && { digest, ok: reply.state === 'confirmed' && !reply.stays, result: reply.result, message: reply.message }
  );
}

function signalParent({ state, actions }: Turn, answer: ParentAnswer): void {
  actions.push({ type: 'signal-parent', id: addTask(state, { kind: 'signal-parent', digest: answer.digest }), answer });
}
