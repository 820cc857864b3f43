// Drives the transition on Temporal: handlers turn signals and Updates into events, and actions become commands.
//
// A replay must see the same order as the first run did, and that depends on how many promise callbacks lie between a
// cause and its event. Change none of them: the replay tests run histories in which events came together.
import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  defineUpdate,
  getExternalWorkflowHandle,
  setDefaultSignalHandler,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import { isObject, jsonBytes } from '../../contract/common/json.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import {
  ACTIVITIES,
  COMMAND_UPDATE,
  LEDGER_QUERY,
  LIVE_UPDATE,
  PARENT_SIGNALS,
} from '../../contract/protocol/names.js';
import { LEFT_OPEN } from '../../contract/protocol/open-activity.js';
import { withGateContext } from '../../contract/ledger/gate-context.js';
import {
  FIXED_SIGNALS,
  initialState,
  type OfferedSignal,
  offeredSignals,
  type Refusal,
  type SagaAction,
  type SagaEvent,
  type SagaState,
  step,
  validate,
  withLiveRemaining,
} from '../machine/index.js';
import { runActivity } from './activities.js';
import { display } from './display.js';
import { onLeftOpen } from './open-activities.js';
import { isPastReset, runEnv, runInfo } from './run.js';
import { noteTaken, refuseSender, signalEvent } from './senders.js';

/** Temporal takes a payload of at most 2 MiB. */
const QUERY_BYTES = 2_000_000;
/** The activity only returns the page, which puts it in the marker. */
const PERSIST = {
  name: ACTIVITIES.record,
  summary: 'Persist the ledger',
  startToCloseTimeout: 60_000,
  maximumAttempts: Infinity,
};

type Answer = Extract<SagaAction, { type: 'reply' | 'refuse' }>;
export type Ending = Extract<SagaAction, { type: 'complete' | 'continue-as-new' }>;

const failure = ({ type, message }: Refusal): ApplicationFailure => ApplicationFailure.nonRetryable(message, type);

export class Driver {
  /** Set once the transition has ended the run. */
  ending: Ending | undefined;
  #state: SagaState;
  #needsAdvance = false;
  #wake: (() => void) | undefined;
  #updates = 0;
  #offered: OfferedSignal[] = [];
  readonly #answers = new Map<string, (answer: Answer) => void>();
  readonly #timers = new Map<number, CancellationScope>();
  /** A cancellation reaches the saga as a command. It never interrupts a call, whose undo could then overtake it. */
  readonly scope = new CancellationScope({ cancellable: false });

  /** Must run before the workflow's first `await`: a signal with no handler would be kept, and could answer a later gate. */
  constructor(awaited: string[]) {
    this.#state = initialState(runInfo(), awaited);
    setDefaultSignalHandler((name, data, ...extra) =>
      name === LEFT_OPEN ? onLeftOpen(data, extra) : this.send(signalEvent(name, data, extra)),
    );
    this.#offer(FIXED_SIGNALS);
    if (workflowInfo().parent)
      this.#handleSignal({
        name: PARENT_SIGNALS.ask,
        description: 'The steps of the parent workflow. Not for operators',
      });
    CancellationScope.current().cancelRequested.catch(() =>
      this.send({ type: 'signal', name: 'cancel', data: { reason: 'from Temporal' } }),
    );
    this.#handleUpdate(
      COMMAND_UPDATE,
      'Takes { action, by, reason, … }, and answers with the revision that will hold it',
    );
    this.#handleUpdate(LIVE_UPDATE, "A live saga's calls, undos and checks, as the SDK sends them");
    setHandler(defineQuery<Ledger | undefined>(LEDGER_QUERY), () => this.#query(), { description: 'The ledger' });
  }

  send(event: SagaEvent): void {
    const { state, actions, advance } = step(this.#state, event, runEnv());
    this.#state = state;
    this.#needsAdvance = advance;
    if (advance) this.#wake?.();
    if (actions.length > 0) this.#inScope(() => actions.forEach((action) => this.#perform(action)));
  }

  /** Resolves when the saga can move. A `condition` would do, but costs two more trips into the sandbox. */
  canAdvance(): Promise<void> {
    return new Promise((resolve) => (this.#needsAdvance ? resolve() : (this.#wake = resolve)));
  }

  watchForReset(): void {
    void condition(isPastReset).then(() => this.send({ type: 'reset' }));
  }

  advance(): void {
    this.send({ type: 'advance', handlersRunning: !allHandlersFinished() });
  }

  #inScope(run: () => void): void {
    void this.scope.run(() => Promise.resolve(run()));
  }

  #perform(action: SagaAction): void {
    const send = (event: SagaEvent): void => this.send(event);
    switch (action.type) {
      case 'start': {
        const isBatch = action.activity.name === ACTIVITIES.ahead;
        return void runActivity(action.id, action.activity).then((ended) => after(isBatch ? 2 : 0, () => send(ended)));
      }
      case 'persist':
        return after(1, () => void runActivity(action.id, { ...PERSIST, args: [action.page] }).then(send));
      case 'yield':
        return after(action.callbacks, () => send({ type: 'completed', id: action.id }));
      case 'timer': {
        const { id, ms, summary } = action;
        const scope = new CancellationScope();
        this.#timers.set(id, scope);
        const fired = scope.run(() => sleep(ms, { summary }));
        return void fired.then(() => send({ type: 'completed', id }), ignore).then(() => this.#timers.delete(id));
      }
      case 'cancel-timer':
        return this.#timers.get(action.id)?.cancel();
      case 'reply':
      case 'refuse':
        return this.#answers.get(action.update)?.(action);
      case 'signal-parent': {
        const { parent, workflowId } = workflowInfo();
        const handle = getExternalWorkflowHandle(action.to?.workflowId ?? parent?.workflowId ?? '');
        const saga = action.to?.saga ?? workflowId;
        // A parent that has closed has nobody waiting, and its closing cancels this saga.
        const sent = handle.signal(`${PARENT_SIGNALS.answer} ${saga}`, { ...action.answer, saga }).catch(ignore);
        return void sent.then(() => send({ type: 'completed', id: action.id }));
      }
      case 'show':
        display(action);
        return this.#offer(offeredSignals(action.ledger));
      case 'complete':
      case 'continue-as-new':
        this.ending = action;
    }
  }

  /** Makes these the signals that the Temporal UI lists, in this order. */
  #offer(signals: OfferedSignal[]): void {
    for (const { name } of this.#offered) setHandler(defineSignal(name), undefined);
    for (const signal of signals) this.#handleSignal(signal);
    this.#offered = signals;
  }

  #handleSignal({ name, description }: OfferedSignal): void {
    const handler = (data: unknown, ...extra: unknown[]): void => this.send(signalEvent(name, data, extra));
    setHandler(defineSignal<[unknown]>(name), handler, { description });
  }

  #handleUpdate(name: string, description: string): void {
    const validator = (data: unknown, ...extra: unknown[]): void => {
      const refusal =
        refuseSender(extra) ?? validate(this.#state, { type: 'update', update: '', name, data }, runEnv());
      if (refusal) throw failure(refusal);
    };
    const handler = (data: unknown, ...extra: unknown[]): Promise<unknown> => {
      noteTaken(extra);
      return this.#answer(name, data);
    };
    setHandler(defineUpdate<unknown, [unknown]>(name), handler, { description, validator });
  }

  async #answer(name: string, data: unknown): Promise<unknown> {
    const update = String(++this.#updates);
    let known: Answer | undefined;
    const answered = new Promise<Answer>((resolve) => this.#answers.set(update, (answer) => resolve((known = answer))));
    this.send({ type: 'update', update, name, data });
    // Stored histories have the reply to a call or an undo after the other commands of its activation.
    if (name === LIVE_UPDATE && isObject(data) && data.ask !== 'check')
      await this.scope.run(() => condition(() => known !== undefined));
    const answer = await answered;
    this.#answers.delete(update);
    if (answer.type === 'refuse') throw failure(answer.refusal);
    return answer.value;
  }

  #query(): Ledger | undefined {
    const ledger = this.#state.ledger && withGateContext(withLiveRemaining(this.#state.ledger));
    if (jsonBytes(ledger) <= QUERY_BYTES) return ledger;
    throw new Error('The ledger is too large for a query. Read it with `takeback show`.');
  }
}

function after(callbacks: number | 'all', run: () => void): void {
  // A condition is tested at once, and again when no callback is left.
  let tests = 0;
  if (callbacks === 'all') void condition(() => tests++ > 0).then(run);
  else if (callbacks > 0) void Promise.resolve().then(() => after(callbacks - 1, run));
  else run();
}

function ignore(): void {}
