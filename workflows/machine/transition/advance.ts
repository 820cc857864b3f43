// One pass of the saga: start all the work that can start, persist the ledger, then wait, end or continue as new.
import { jsonBytes } from '../../../contract/common/json.js';
import { hasEnded } from '../../../contract/ledger/ledger.js';
import { shortLine } from '../../../contract/common/text.js';
import { advance as nextMove, withLiveRemaining } from '../core.js';
import { isBehind, nextRevision, persist } from './journal.js';
import { answerRequests, answerWithChanges } from './requests.js';
import { show } from './show.js';
import { addTask, hasTask, ledgerOf, removeTask, type SagaState, type Turn, type Wait } from './state.js';
import type { SagaResult } from './types.js';
import { startWork } from './work.js';
import { owesNestedSaga } from './workflow-requests.js';

const HISTORY_BYTES = 8 * 1024 * 1024;
const RESULT_BYTES = 500_000;
/** A workflow task reaches Temporal as one message, and the server terminates a workflow whose message is over 4 MiB. */
const TASK_BYTES = 1.5 * 1024 * 1024;
/** How much a local activity adds to that message is known only once it has ended. */
const MAX_LOCAL = 16;

export function needsAdvance(state: SagaState): boolean {
  const { phase } = state;
  if (phase.is === 'closed') return false;
  if (phase.is === 'opening') return state.ledger !== undefined;
  if (phase.is === 'persisting') return state.writes.length === 0;
  return phase.is === 'draining' ? isDrained(state) : state.changed;
}

export function advance(turn: Turn, handlersRunning = false): void {
  const { state } = turn;
  const { phase } = state;
  if (phase.is === 'persisting' && state.writes.length > 0) return;
  if (phase.is === 'draining' && !isDrained(state)) return;
  state.phase = { is: 'running' };
  if (state.changed || phase.is === 'opening') move(turn, handlersRunning);
  else if (phase.is === 'persisting') waitOrDrain(turn, phase.wait, phase.idle);
  else if (phase.is === 'draining') close(turn);
}

function move(turn: Turn, handlersRunning: boolean): void {
  const { state, env } = turn;
  if (env.reset?.()) return continueAsNew(turn);
  state.changed = false;
  const idle = isIdle(state);
  // Past 1, the run continues as new as soon as it is idle. Past 2, it starts no more work until it is.
  state.closing ||= !env.staysOpen && historyUsed(turn) > (idle ? 1 : 2);

  const unstarted: (() => void)[] = [];
  let wait: Wait | undefined;
  while (!state.closing && hasRoom(turn)) {
    const next = nextMove(ledgerOf(state), env);
    state.ledger = next.ledger;
    if (next.move.kind === 'wait') wait = next.move;
    if (next.move.kind !== 'work') break;
    const fail = startWork(turn, next.move.work);
    if (fail) unstarted.push(fail);
  }
  const ledger = ledgerOf(state);
  // Archived steps are loaded between two runs.
  if (ledger.live?.archive?.wanted && isIdle(state)) state.closing = true;

  // A plan's result is its last ledger, so that needs no page. A saga that owes someone an answer persists first.
  const hasNoOpenRequests = !handlersRunning && !env.reset && isDrained(state) && state.writes.length === 0;
  if (!ledger.live && hasEnded(ledger.status) && hasNoOpenRequests && jsonBytes(ledger) < RESULT_BYTES) {
    state.ledger = nextRevision(ledger);
    show(turn);
    return complete(turn, state.ledger);
  }
  // A local activity ends within this workflow task, and whatever follows it persists the ledger.
  const mustPersist = (): boolean => state.working.local === 0 && isBehind(state);
  if (mustPersist() && ledger.format > 1) answerWithChanges(turn);
  if (mustPersist()) {
    persist(state);
    state.phase = { is: 'persisting', wait, idle };
  } else waitOrDrain(turn, wait, idle);
  for (const fail of unstarted) fail();
}

function waitOrDrain(turn: Turn, wait: Wait | undefined, idle: boolean): void {
  const { state } = turn;
  show(turn);
  setTimer(turn, wait);
  if (!hasEnded(ledgerOf(state).status) && !(state.closing && idle)) return;
  state.closing = true;
  state.phase = { is: 'draining' };
}

function close(turn: Turn): void {
  const ledger = withLiveRemaining(ledgerOf(turn.state));
  answerRequests(turn);
  if (!hasEnded(ledger.status) || turn.env.reset?.()) return continueAsNew(turn);
  const { format, id, status, reason } = ledger;
  complete(turn, jsonBytes(ledger) <= RESULT_BYTES ? ledger : { format, id, status, reason });
}

function complete({ state, actions }: Turn, result: SagaResult): void {
  state.phase = { is: 'closed' };
  actions.push({ type: 'complete', result });
}

function continueAsNew({ state, actions }: Turn): void {
  state.phase = { is: 'closed' };
  actions.push({ type: 'continue-as-new', awaited: [...state.awaited] });
}

const isIdle = ({ working }: SagaState): boolean => working.local + working.remote === 0;

function isDrained(state: SagaState): boolean {
  const isChecking = hasTask(
    state,
    (task) => task.kind === 'check-plan' || (task.kind === 'work' && task.dryRun !== undefined),
  );
  return (
    state.commands.length + state.requests.length + state.buffered.length === 0 && !isChecking && !owesNestedSaga(state)
  );
}

/** Counts growth since the ledger was opened. Temporal's own hint would count the loaded ledger too, and never clear. */
function historyUsed({ state, env: { history } }: Turn): number {
  return Math.max(
    (history.events - state.historyAtOpen.events) / (ledgerOf(state).setup?.historyEvents ?? Infinity),
    (history.bytes - state.historyAtOpen.bytes) / HISTORY_BYTES,
  );
}

/** Work that would overfill this workflow task waits for the next, which a short timer brings. */
function hasRoom({ state, actions }: Turn): boolean {
  if (state.taskBytes <= TASK_BYTES) return state.working.local < MAX_LOCAL;
  if (!hasTask(state, ({ kind }) => kind === 'next-task'))
    actions.push({ type: 'timer', id: addTask(state, { kind: 'next-task' }), ms: 1 });
  return false;
}

/** The saga has one timer. It is replaced only when it has to be, since that costs two events of history. */
function setTimer({ state, env, actions }: Turn, wait: Wait | undefined): void {
  const { timer } = state;
  const old = timer?.wait;
  if (old && old.why === wait?.why && (old.until === wait.until || (wait.lazy && old.until < wait.until))) return;
  if (timer) {
    removeTask(state, timer.id);
    actions.push({ type: 'cancel-timer', id: timer.id });
  }
  state.timer = undefined;
  if (!wait) return;
  const { until, why, lazy } = wait;
  const id = addTask(state, { kind: 'timer' });
  const deadline = lazy ?? ledgerOf(state).gates.some((gate) => Date.parse(gate.deadline) === until);
  state.timer = { id, wait };
  actions.push({ type: 'timer', id, ms: Math.max(until - env.now, 1), summary: shortLine(why), deadline });
}
