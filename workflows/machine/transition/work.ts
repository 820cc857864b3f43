// Starts the work that the machine asks for, and applies its outcome.
import type { Page } from '../../../contract/protocol/journal.js';
import { jsonBytes } from '../../../contract/common/json.js';
import { preparesLocally, type Step } from '../../../contract/ledger/ledger.js';
import type { Ahead, Outcome, Work } from '../../../contract/protocol/messages.js';
import { ACTIVITIES } from '../../../contract/protocol/names.js';
import type { Declinable } from '../../../contract/protocol/routing.js';
import { mayGoAhead, applyOutcome, withEarlier, workAhead } from '../core.js';
import { activityFor, outcomeOfFailure } from './activity.js';
import { carry } from './journal.js';
import {
  addTask,
  type DryRun,
  type EditRun,
  ledgerOf,
  type SagaState,
  type Task,
  type Turn,
  setLedger,
} from './state.js';
import type { ActivityCall, SagaEvent } from './types.js';

const INPUT_BYTES = 1_200_000;
/** After a longer wait, a step that was prepared ahead is prepared again. */
const BATCH_LIFETIME = 60_000;
const TOO_LARGE: Outcome = { kind: 'objected', reason: 'the results that it refers to are too large to pass on' };

export type Ended = Extract<SagaEvent, { type: 'completed' | 'failed' }>;
type WorkTask = Extract<Task, { kind: 'work' }>;

/** Only reads run as local activities, because history learns of those after they have run. */
function runsLocally({ run, declined }: SagaState, work: Work, { id, terms, live }: Step): boolean {
  const isHere = (live?.actor?.queue ?? run.taskQueue) === run.taskQueue;
  return work.kind === 'prepare' && isHere && preparesLocally(terms, run.taskQueue) && !declined.includes(id);
}

function countWork(state: SagaState, isLocal: boolean, change: 1 | -1): void {
  const { local, remote } = state.working;
  state.working = isLocal ? { local: local + change, remote } : { local, remote: remote + change };
}

/** Returns a function if the work cannot be started. Call it after this `advance`, to fail the step. */
export function startWork(turn: Turn, work: Work): (() => void) | undefined {
  const { state, env } = turn;
  const step = ledgerOf(state).steps.find(({ id }) => id === work.step) as Step;
  const local = runsLocally(state, work, step);
  const batched = local ? fromBatch(turn, work, step) : undefined;
  if (typeof batched === 'object') return void (state.ledger = applyOutcome(ledgerOf(state), work, batched, env.now));

  countWork(state, local, 1);
  if (!local) state.taskBytes += work.kind === 'prepare' ? jsonBytes(work) : (step.engine.bytes ?? 0);
  if (work.results?.length && jsonBytes(work) > INPUT_BYTES) return () => finishWork(turn, work, local, TOO_LARGE);
  if (!batched) startActivity(turn, work, step);
  return undefined;
}

export function startActivity(turn: Turn, work: Work, step: Step, dryRun?: DryRun | EditRun): void {
  const local = runsLocally(turn.state, work, step);
  const activity = activityFor(inputFor(turn.state, work, step, local), step, local, turn.state.run);
  const id = addTask(turn.state, { kind: 'work', work, step, local, dryRun });
  if (local || dryRun) return void turn.actions.push({ type: 'start', id, activity });
  // This registers the undo: the attempt is in history no later than the activity that makes it.
  const withPage = (page?: Page): ActivityCall => (page ? { ...activity, args: [...activity.args, page] } : activity);
  carry(turn, (page) => ({ type: 'start', id, activity: withPage(page) }), work);
}

/** History stores a regular activity's input. Without its earlier calls, a rule that reads them asks a person. */
function inputFor(state: SagaState, work: Work, step: Step, local: boolean): Work {
  const input = withEarlier(ledgerOf(state), step, work);
  if (local || !input.earlier) return input;
  if (jsonBytes(input) > INPUT_BYTES) return work;
  state.taskBytes += jsonBytes(input.earlier);
  return input;
}

export function outcomeOf(turn: Turn, { work, step, local }: WorkTask, event: Ended): Outcome {
  if (event.type === 'failed') return outcomeOfFailure(turn, work, step, event.failure);
  const outcome = event.result as Declinable<Outcome>;
  if (!local || !outcome.declined) return outcome;
  turn.state.declined = [...turn.state.declined, step.id];
  // This changes nothing in the step, so the machine asks for the same work again.
  return { kind: 'scoped', terms: step.terms, resources: step.live?.scope };
}

export function finishWork({ state, env }: Turn, work: Work, local: boolean, outcome: Outcome): void {
  countWork(state, local, -1);
  // A regular activity's result begins a new workflow task. A local one's is in this task twice: as a marker and in the journal.
  if (!local) state.taskBytes = 0;
  else if (outcome.kind === 'prepared') state.taskBytes += 2 * outcome.bytes;
  if (!local && 'effect' in outcome && outcome.effect)
    state.effects = new Map(state.effects).set(work.step, outcome.effect);
  setLedger(state, applyOutcome(ledgerOf(state), work, outcome, env.now));
}

/** What preparing this step gives, if a batch has it, or `pending` if the step now waits for a batch. */
function fromBatch({ state, env, actions }: Turn, work: Work, step: Step): Outcome | 'pending' | undefined {
  if (!mayGoAhead(step)) return undefined;
  let { batch } = state;
  if (!batch?.steps.includes(step.id) || env.now - batch.at > BATCH_LIFETIME) {
    const ledger = ledgerOf(state);
    const works = workAhead(ledger, ledger.steps.indexOf(step), env.now);
    if (works.length < 2) return undefined;
    const id = addTask(state, { kind: 'batch', waiting: [] });
    const options = { summary: 'Prepare the next steps', startToCloseTimeout: 60_000, maximumAttempts: 1 };
    actions.push({ type: 'start', id, activity: { name: ACTIVITIES.ahead, args: [works], ...options } });
    batch = { at: env.now, steps: works.map((each) => each.step), id };
  }
  // Each outcome is used once.
  state.batch = { ...batch, steps: batch.steps.filter((id) => id !== step.id) };
  if (batch.id === undefined) return outcomeIn(batch.result, step);
  const { waiting } = state.tasks.get(batch.id) as Extract<Task, { kind: 'batch' }>;
  state.tasks = new Map(state.tasks).set(batch.id, { kind: 'batch', waiting: [...waiting, { work, step }] });
  return 'pending';
}

export function onBatch(turn: Turn, { waiting }: Extract<Task, { kind: 'batch' }>, event: Ended): void {
  const { state } = turn;
  const result = event.type === 'completed' ? (event.result as Ahead) : undefined;
  if (state.batch?.id === event.id) state.batch = { ...state.batch, id: undefined, result };
  for (const { work, step } of waiting) {
    const outcome = outcomeIn(result, step);
    if (outcome) finishWork(turn, work, true, outcome);
    else startActivity(turn, work, step);
  }
}

function outcomeIn(batch: Ahead | undefined, step: Step): Outcome | undefined {
  const prepared = batch?.steps.find(([id]) => id === step.id)?.[1];
  const terms = batch?.terms.find(([tool]) => tool === step.tool)?.[1];
  return prepared && terms && { ...prepared, terms };
}
