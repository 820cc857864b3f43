// Applies people's commands one at a time, in the order that they arrive. Only a cancel passes an edit that needs checking.
// Only a worker's config knows the approvers, so a command that may need one is first put to an activity.
import type { Ledger } from '../../../contract/ledger/ledger.js';
import type { Command, Outcome, Verdict, VerifyRequest } from '../../../contract/protocol/messages.js';
import { ACTIVITIES, COMMAND_REFUSED } from '../../../contract/protocol/names.js';
import { clip } from '../../../contract/common/text.js';
import {
  applyCommand,
  editWork,
  noteIgnoredSignal,
  needsSignature,
  readCommand,
  authorizationRequest,
} from '../core.js';
import { commandOf } from './signals.js';
import {
  addTask,
  ledgerOf,
  type QueuedCommand,
  removeTask,
  type SagaState,
  type Task,
  type Turn,
  setLedger,
} from './state.js';
import type { Refusal } from './types.js';
import { type Ended, startActivity } from './work.js';

const REFUSAL_LENGTH = 4000;
/** How long a command yields before the next. The order of commands in stored histories depends on these. */
const CALLBACKS = { signal: 3, authorisedSignal: 2, other: 1 };

export function refused(why: string): Refusal {
  return { type: COMMAND_REFUSED, message: clip(why, REFUSAL_LENGTH) };
}

/** Why the machine would refuse the command, if it would. This leaves the run's random numbers alone. */
export function whyRefused(ledger: Ledger, data: unknown, now: number): string | undefined {
  const decided = applyCommand(ledger, data, 'update', { now, random: () => 0 });
  return 'refusal' in decided ? decided.refusal : undefined;
}

export function queueCommand(turn: Turn, command: QueuedCommand): void {
  turn.state.commands = [...turn.state.commands, command];
  if (turn.state.commands.length === 1) return beginCommand(turn);
  for (const [id, task] of turn.state.tasks) {
    if (task.kind !== 'work' || !task.dryRun || !('command' in task.dryRun) || !putCancelFirst(turn.state)) continue;
    // The check only reads, so its answer can be dropped.
    removeTask(turn.state, id);
    return beginCommand(turn);
  }
}

/** A guard can hang, so a cancel does not wait for an edit's check. If the gate is still open, the edit is checked again. */
function putCancelFirst(state: SagaState): boolean {
  const cancel = state.commands.find(({ name, data, via }) => {
    const command = readCommand(via === 'signal' ? commandOf(name, data, subjectOf(state).format) : data);
    return typeof command !== 'string' && command.action === 'cancel';
  });
  if (!cancel || state.unopened) return false;
  state.commands = [cancel, ...state.commands.filter((each) => each !== cancel)];
  return true;
}

export function nextCommand(turn: Turn): void {
  turn.state.commands = turn.state.commands.slice(1);
  if (turn.state.commands.length > 0) beginCommand(turn);
}

const subjectOf = (state: SagaState): Ledger => state.unopened ?? ledgerOf(state);

function beginCommand(turn: Turn): void {
  const { name, data, via } = turn.state.commands[0] as QueuedCommand;
  const sent = via === 'signal' ? commandOf(name, data, subjectOf(turn.state).format) : data;
  if (via === 'signal' && typeof sent === 'string') return apply(turn, sent, CALLBACKS.other);
  const command = readCommand(sent);
  const callbacks = via === 'signal' ? CALLBACKS.signal : CALLBACKS.other;
  const isGuarded =
    typeof command !== 'string' && (command.signature ?? needsSignature(subjectOf(turn.state), command));
  if (isGuarded) authorise(turn, command, callbacks);
  else apply(turn, command, callbacks);
}

function requestFor(state: SagaState, command: Command): VerifyRequest {
  // Whoever signs a follow-up's first command cannot know the id of its run.
  const firstRunId = state.unopened ? '' : state.run.firstRunId;
  return authorizationRequest(subjectOf(state), command, { workflowId: state.run.workflowId, firstRunId });
}

function authorise(turn: Turn, command: Command, callbacks: number): void {
  const { state, env, actions } = turn;
  const refusal = whyRefused(subjectOf(state), command, env.now);
  if (refusal !== undefined) return apply(turn, refusal, callbacks);
  const request = requestFor(state, command);
  const id = addTask(state, { kind: 'authorise', command, statement: request.statement });
  const options = { summary: 'Authorise a decision', startToCloseTimeout: 60_000, maximumAttempts: 3 };
  actions.push({ type: 'start', id, activity: { name: ACTIVITIES.verify, args: [request], ...options } });
}

export function onVerdict(
  turn: Turn,
  { command, statement }: Extract<Task, { kind: 'authorise' }>,
  event: Ended,
): void {
  const callbacks = turn.state.commands[0]?.via === 'signal' ? CALLBACKS.authorisedSignal : CALLBACKS.other;
  if (event.type === 'failed')
    return apply(turn, `it could not be authorised: ${clip(event.failure.message, 200)}`, callbacks);
  const verdict = event.result as Verdict;
  if ('refusal' in verdict) return apply(turn, verdict.refusal, callbacks);
  // A verdict counts only for the state that the command meets.
  if (requestFor(turn.state, command).statement !== statement) return authorise(turn, command, callbacks);
  prepareOrApply(turn, verdict.signed ? command : { ...command, signature: undefined }, callbacks);
}

/** New arguments are prepared first, and the ledger stays as it is meanwhile. */
function prepareOrApply(turn: Turn, command: Command, callbacks: number): void {
  const edit = editWork(subjectOf(turn.state), command, turn.env.now);
  if (!edit) apply(turn, command, callbacks);
  else if (putCancelFirst(turn.state)) beginCommand(turn);
  else startActivity(turn, edit.work, edit.step, { command });
}

export function onEditPrepared(turn: Turn, command: Command, outcome: Outcome): void {
  // `scoped`: the saga's own worker has declined, so the work goes to the tool's queue.
  if (outcome.kind === 'scoped') prepareOrApply(turn, command, CALLBACKS.other);
  else apply(turn, command, CALLBACKS.other, outcome);
}

/** Applies the first command. Given a reason in its place, the ledger notes it as ignored. */
function apply({ state, env, actions }: Turn, command: Command | string, callbacks: number, prepared?: Outcome): void {
  const [first, ...rest] = state.commands as [QueuedCommand, ...QueuedCommand[]];
  const ledger = subjectOf(state);
  const via = first.via === 'signal' ? 'signal' : 'update';
  const decided =
    typeof command === 'string' ? { refusal: command } : applyCommand(ledger, command, via, env, prepared);
  setLedger(
    state,
    'ledger' in decided ? decided.ledger : noteIgnoredSignal(ledger, first.name, first.data, decided.refusal, env.now),
  );
  if (first.update !== undefined)
    actions.push(
      'refusal' in decided
        ? { type: 'refuse', update: first.update, refusal: refused(decided.refusal) }
        : // The revision that will hold it.
          { type: 'reply', update: first.update, value: decided.ledger.revision + 1 },
    );
  if (state.unopened) state.commands = rest;
  else actions.push({ type: 'yield', id: addTask(state, { kind: 'next-command' }), callbacks });
  state.unopened = undefined;
}
