// Which saga the running code is inside. A child workflow learns it from a header, which an interceptor adds.
import {
  AsyncLocalStorage,
  CancellationScope,
  defaultPayloadConverter,
  getExternalWorkflowHandle,
  type Headers,
  isCancellation,
  patched,
  workflowInfo,
  type WorkflowInterceptors,
} from '@temporalio/workflow';
import type { ParentRequest } from '../../contract/ledger/live.js';
import { PARENT_SIGNALS, WORKFLOWS } from '../../contract/protocol/names.js';

/** Nothing encrypts a header, so this holds only names that Temporal shows anyway. */
export interface Outer {
  /** The outermost saga, whose workflow holds the ledger. */
  root: string;
  /** The innermost saga. It is `root`, or a branch of it. */
  id: string;
}

interface Body {
  saga: Outer;
  isCompleted: boolean;
  around: Body | undefined;
}

const HEADER = 'takeback-saga';
/** Before this patch, each `saga()` stood alone. */
export const NESTING_PATCH = 'takeback-nested-saga';

const bodies = new AsyncLocalStorage<Body>();
let inherited: Outer | undefined;

/** The innermost saga of this workflow whose body has called this code. One that was stopped counts, so that it can refuse. */
function outerHere(): Outer | undefined {
  let body = bodies.getStore();
  while (body?.isCompleted) body = body.around;
  return body?.saga;
}

export const outerSaga = (): Outer | undefined => outerHere() ?? inherited;

/** `run` adds no promise callback, so a history from before sagas could nest replays in the same order. */
export function bodyOf(saga: Outer): { run: <T>(body: () => T) => T; complete: () => void } {
  const body = { saga, isCompleted: false, around: bodies.getStore() };
  return { run: (code) => bodies.run(body, code), complete: () => void (body.isCompleted = true) };
}

/** False if the root's workflow has closed. */
export function tellRoot(root: string, request: ParentRequest): Promise<boolean> {
  return CancellationScope.nonCancellable(() =>
    getExternalWorkflowHandle(root).signal(PARENT_SIGNALS.ask, request),
  ).then(
    () => true,
    () => false,
  );
}

const withHeader = <Input extends { headers: Headers }>(input: Input, outer: Outer | undefined): Input =>
  outer ? { ...input, headers: { ...input.headers, [HEADER]: defaultPayloadConverter.toPayload(outer) } } : input;

/** A child that was terminated or timed out cannot unwind its own sagas. One that was cancelled does. */
function unwindIfItFails(root: string, child: string, [started, result]: [Promise<string>, Promise<unknown>]): void {
  const onFailure = (error: unknown): void => {
    if (!isCancellation(error) && patched(NESTING_PATCH)) void tellRoot(root, { gone: child });
  };
  // A child that could not start may have the id of one that is running.
  started.then(() => result.catch(onFailure)).catch(() => undefined);
}

// None of these is `async`, for the same reason as `bodyOf`.
const INTERCEPTORS: Required<Pick<WorkflowInterceptors, 'inbound' | 'outbound'>> = {
  inbound: [
    {
      execute(input, next) {
        // Any client can send a header, and could then act in someone else's saga. Only a workflow can start a child.
        const header = workflowInfo().parent && input.headers[HEADER];
        inherited = header && defaultPayloadConverter.fromPayload<Outer>(header);
        return next(input);
      },
    },
  ],
  outbound: [
    {
      startChildWorkflowExecution(input, next) {
        const outer = input.workflowType === WORKFLOWS.live ? undefined : outerSaga();
        const child = next(withHeader(input, outer));
        const { workflowId } = input.options;
        if (outer && workflowId)
          child.then((both) => unwindIfItFails(outer.root, workflowId, both)).catch(() => undefined);
        return child;
      },
      continueAsNew: (input, next) => next(withHeader(input, inherited)),
    },
  ],
};

// A worker's `interceptors` option does not reach a bundle that was built beforehand. So this module adds its own, to
// the list that the SDK has filled from that option just before it loads a workflow's code.
const { interceptors } = (Reflect.get(globalThis, '__TEMPORAL_ACTIVATOR__') ?? {}) as {
  interceptors?: typeof INTERCEPTORS;
};
interceptors?.inbound.push(...INTERCEPTORS.inbound);
interceptors?.outbound.push(...INTERCEPTORS.outbound);
