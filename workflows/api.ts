// For a user's own workflow code. The saga is a child workflow, so it has the same ledger, gates and repairs as any other.
import {
  type ApplicationFailure,
  CancellationScope,
  condition,
  patched,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { Config } from '../contract/config.js';
import { messageOf } from '../contract/errors.js';
import type { Json } from '../contract/common/json.js';
import { FORMAT, type Identity, type Status } from '../contract/ledger/ledger.js';
import { LIMITS } from '../contract/limits.js';
import type { ParentRequest } from '../contract/ledger/live.js';
import { GATE_TOOL, PARENT_SIGNALS, START_OPTIONS, WORKFLOWS } from '../contract/protocol/names.js';
import { clip } from '../contract/common/text.js';
import type { Tool } from '../contract/tool.js';
import type { ArgsThen, ResultOf, ToolName } from '../contract/typed/calls.js';
import type { ToolsOf } from '../contract/typed/config.js';
import type { SagaResult } from './machine/index.js';
import { openBranch, runNested } from './own/nested.js';
import { bodyOf, NESTING_PATCH, outerSaga } from './own/outer.js';
import { answersFor, checkStep, failure, type StepFunction } from './own/steps.js';
import { wholeResult } from './runtime/whole-result.js';

export { takebackCompare, takebackLive, takebackLock, takebackPlan, takebackResume } from './index.js';

/** With a type argument, as in `step<{ id: string }>(…)`, the caller says what the result is, and nothing is checked. */
type TypedStep<T extends Tool> = <Result = never, Name extends string = string>(
  tool: ToolName<T, Name>,
  ...rest: ArgsThen<T, Name>
) => Promise<[Result] extends [never] ? ResultOf<T, Name> : NoInfer<Result>>;

/** A `SagaScope` that knows the tools of the config `C`. */
export interface TypedSagaScope<C extends Config> extends Omit<SagaScope, 'step'> {
  step: TypedStep<ToolsOf<C>>;
}

export interface SagaScope {
  /** The saga's id, for `takeback show`. */
  id: string;
  /** Calls a tool, and waits through its gates and repairs. Throws unless the step ends `confirmed`. */
  step: <Result = Json>(tool: string, args?: object) => Promise<Result>;
  /** Waits for an operator's approval. Throws on a rejection, or when the gate expires. */
  gate: (question: string) => Promise<void>;
}

export interface SagaOptions extends Identity {
  /** For a nested saga, the last part of its id. */
  id?: string;
  /** It is a saga of its own even inside another, whose unwind then leaves it in place. */
  standalone?: boolean;
}

/** A workflow may sleep for long between two steps, and none of them may expire meanwhile. */
const NO_EXPIRY = { keepUndoFor: 3650 * 86_400_000, undoDepth: LIMITS.undoDepth };

let started = 0;

const scopeOf = (id: string, step: StepFunction): SagaScope => ({
  id,
  step,
  gate: (question) => step(GATE_TOOL, { question }).then(() => undefined),
});

/**
 * Runs `body` as a saga. Inside another saga, or in a child workflow started within one, it is a part of that saga.
 * If it throws, or the workflow is cancelled, the steps are undone last-in-first-out before the
 * error goes on. If the workflow is terminated, the saga unwinds by itself. With `saga<typeof config>(…)`, the
 * compiler checks each step against the config's tools.
 */
export function saga<C extends Config = Config, T = unknown>(
  body: (scope: Config extends C ? SagaScope : TypedSagaScope<C>) => Promise<T>,
  options?: SagaOptions,
): Promise<T>;
export async function saga<T>(body: (scope: SagaScope) => Promise<T>, options: SagaOptions = {}): Promise<T> {
  const { workflowId, originalExecutionRunId } = workflowInfo();
  const { id: given, standalone, ...identity } = options;
  const name = given ?? `saga-${originalExecutionRunId.slice(-8)}-${++started}`;
  const outer = standalone ? undefined : outerSaga();
  if (outer && patched(NESTING_PATCH)) {
    if (CancellationScope.current().consideredCancelled) await CancellationScope.current().cancelRequested;
    const branch = await CancellationScope.nonCancellable(() => openBranch(outer, name, identity));
    if (branch) return runNested(branch, (step) => body(scopeOf(branch.id, step)));
  }
  const id = given ?? `${clip(workflowId, 150)}-${name}`;
  const answers = answersFor(id);

  // The child is stopped by a signal and never by this scope, so that its unwind can always be awaited.
  const child = await CancellationScope.nonCancellable(() =>
    startChild<(...args: unknown[]) => Promise<SagaResult>>(WORKFLOWS.live, {
      ...START_OPTIONS,
      workflowId: id,
      args: [identity, NO_EXPIRY, FORMAT],
      parentClosePolicy: 'REQUEST_CANCEL',
    }),
  );
  let status: Status | undefined;
  const ended = child.result().then(
    (result) => (status = 'status' in result ? result.status : 'abandoned'),
    () => (status = 'abandoned'),
  );
  const stopped = (): ApplicationFailure =>
    failure('TakebackSagaStopped', `Saga ${id} ended as ${status}. \`takeback show\` has its ledger.`, { id, status });
  // A saga that has ended takes no signal, and `ended` then says how it went.
  const send = (name: string, data: unknown): Promise<void> =>
    CancellationScope.nonCancellable(() => child.signal(name, data)).catch(() => undefined);

  const stop = (error: unknown): Promise<void> =>
    send('cancel', { by: 'its workflow', reason: clip(messageOf(error), LIMITS.textLength) });

  let calls = 0;
  async function step<Result>(tool: string, args: object = {}): Promise<Result> {
    checkStep(++calls, tool, args);
    if (CancellationScope.current().consideredCancelled) await CancellationScope.current().cancelRequested;
    const digest = `call-${calls}`;
    const { agent, user } = identity;
    const request: ParentRequest = {
      ask: 'call',
      agent,
      user,
      tool,
      args: args as Json,
      callId: digest,
      likeness: digest,
      digest,
    };
    await send(PARENT_SIGNALS.ask, request);
    await condition(() => answers.has(digest) || status !== undefined).catch(async (error: unknown) => {
      // A cancelled step could still run, so cancelling one stops the saga.
      await stop(error);
      throw error;
    });
    const answer = answers.get(digest);
    if (!answer) throw stopped();
    if (!answer.ok) throw failure('TakebackStepFailed', `${tool}: ${answer.message}`, { id });
    return (await wholeResult(answer.result)) as Result;
  }

  const inside = bodyOf({ root: id, id });
  let value: T;
  try {
    value = await inside.run(() => body(scopeOf(id, step)));
  } catch (error) {
    await stop(error);
    // The caller must not take a saga that left something behind for one that was undone.
    throw (await ended) === 'undone' ? error : Object.assign(stopped(), { cause: error });
  }
  await send(PARENT_SIGNALS.ask, 'close' satisfies ParentRequest);
  if ((await ended) !== 'completed') throw stopped();
  inside.complete();
  return value;
}
