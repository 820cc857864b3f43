// The client's back end on the in-memory runtime.
import pTimeout from 'p-timeout';
import type { Backend, Execution, FollowOptions, Progress, UpdateOutcome } from '../../client/backend.js';
import { TakebackError } from '../../contract/errors.js';
import { hasEnded, type Ledger } from '../../contract/ledger/ledger.js';
import type { Memo } from '../../contract/protocol/memo.js';
import type { RunRef } from '../../contract/protocol/messages.js';
import { MEMO_KEY, SAGA_WORKFLOWS, WORKFLOWS } from '../../contract/protocol/names.js';
import { summarize } from '../../contract/ledger/summary.js';
import { type Disabled, switchId } from '../../contract/protocol/switches.js';
import { excerpt } from '../../contract/common/text.js';
import type { ListedSaga } from '../../platform/history/list.js';
import { sagaIdOf } from '../../platform/history/locate.js';
import { inListOrder, type Position, STILL_OPEN } from '../../platform/history/position.js';
import { LedgerReader } from '../../workflows/machine/index.js';
import type { MemoryRuntime, Run } from '../memory/index.js';
import type { Time } from './time.js';

/** A caller gets its own copy, through JSON, as it does from a server. */
const copy = <T>(value: T): T => (value === undefined ? value : (JSON.parse(JSON.stringify(value)) as T));

const micros = (millis: number): number => Math.round(millis * 1000);

function executionOf({
  workflowId,
  runId,
  firstRunId,
  type,
  taskQueue,
  status,
  startedAt,
  closed,
  memo,
}: Run): Execution {
  const state = status === 'RUNNING' ? 'running' : status === 'CONTINUED_AS_NEW' ? 'continued-as-new' : 'closed';
  return {
    workflowId,
    runId,
    firstRunId,
    type,
    taskQueue,
    status: state,
    startedAt,
    closedAt: closed?.at,
    memo: memo[MEMO_KEY],
  };
}

const isSwitchedOff = (run: Run | undefined): run is Run => run?.type === WORKFLOWS.switch && run.status === 'RUNNING';
const switchOf = ({ memo, startedAt }: Run): Disabled =>
  copy({ ...(memo[MEMO_KEY] as Disabled), since: new Date(startedAt).toISOString() });

export function memoryBackend(runtime: MemoryRuntime, time: Time, queues: string[], closed: AbortSignal): Backend {
  /** Each request fails once the client has been disconnected. */
  const request =
    <Args extends unknown[], Result>(handle: (...args: Args) => Result | Promise<Result>) =>
    async (...args: Args): Promise<Result> => {
      closed.throwIfAborted();
      return pTimeout(Promise.resolve(handle(...args)), { milliseconds: Infinity, signal: closed });
    };
  const ledgerOf = (run: RunRef): Ledger => copy(runtime.readLedger(run));

  function headOf(id: string): Run {
    const head = runtime.head(id);
    if (head && SAGA_WORKFLOWS.includes(head.type)) return head;
    throw new TakebackError('not-found', `There is no saga ${excerpt(id)} in this test client.`);
  }

  /** In Temporal's order. Virtual time makes ties, and the run that was added later wins them. */
  function sagaRuns(): { run: Run; position: Position }[] {
    return [...runtime.runs()]
      .map((run, at) => {
        const position: Position = [run.closed ? micros(run.closed.at) : STILL_OPEN, micros(run.startedAt), at];
        return { run, position };
      })
      .filter(({ run }) => SAGA_WORKFLOWS.includes(run.type))
      .sort((a, b) => inListOrder(a.position, b.position));
  }

  function listed(from?: Position): ListedSaga[] {
    return sagaRuns()
      .filter(({ run }) => runtime.head(sagaIdOf(run.workflowId))?.runId === run.runId)
      .filter(({ position }) => !from || inListOrder(position, from) >= 0)
      .map(({ run, position }) => ({ saga: copy(summarize(runtime.readLedger(run))), position }));
  }

  async function* follow(
    id: string,
    { signal, cancellable }: FollowOptions,
  ): AsyncGenerator<Progress, void, undefined> {
    let notify = (): void => undefined;
    const unsubscribe = runtime.onChange(({ workflowId }) => sagaIdOf(workflowId) === id && notify());
    try {
      for (;;) {
        signal.throwIfAborted();
        const changed = new Promise<void>((resolve) => (notify = resolve));
        const head = headOf(id);
        const ledger = ledgerOf(head);
        if (head.closed && !head.closed.next) return yield { ledger, caughtUp: true };
        if (!hasEnded(ledger.status)) yield { ledger, caughtUp: head.caughtUp };
        await time.waitFor(id, pTimeout(changed, { milliseconds: Infinity, signal }), cancellable);
      }
    } finally {
      unsubscribe();
    }
  }

  async function* replay(ref: RunRef, signal: AbortSignal): AsyncGenerator<Ledger> {
    const [run, reader] = [runtime.describe(ref) as Run, new LedgerReader()];
    let notify = (): void => undefined;
    const unsubscribe = runtime.onChange(({ workflowId }) => workflowId === run.workflowId && notify());
    try {
      for (let read = 0, last: Ledger | undefined; ;) {
        signal.throwIfAborted();
        const entry = run.history.entries[read];
        if (entry) {
          entry(reader);
          read++;
          const { ledger } = reader;
          if (ledger && ledger !== last) yield (last = ledger);
        } else if (run.closed) return;
        else {
          const changed = new Promise<void>((resolve) => (notify = resolve));
          await time.waitFor(sagaIdOf(run.workflowId), pTimeout(changed, { milliseconds: Infinity, signal }), true);
        }
      }
    } finally {
      unsubscribe();
    }
  }

  return {
    now: () => runtime.clock.now(),
    sleep: request((millis: number) => time.sleep(millis)),
    namespace: request(() => ({ id: runtime.namespaceId, retention: 0 })),
    isPolled: request((queue: string) => queues.includes(queue)),

    start: request((type, { workflowId, taskQueue, args, memo, workflowIdReusePolicy }) => {
      time.catchUp();
      return runtime.start(type, { workflowId, taskQueue, args, memo, reuseId: workflowIdReusePolicy === undefined });
    }),
    async update<Answer>(workflowId: string, name: string, data: unknown) {
      time.catchUp();
      const outcome = request(() => runtime.update(workflowId, name, data))();
      return time.waitFor(sagaIdOf(workflowId), outcome as Promise<UpdateOutcome<Answer>>);
    },
    signal: request((workflowId, name, data) => void runtime.signal(workflowId, name, data)),
    terminate: request(({ workflowId, runId }, reason) => {
      if (runtime.describe({ workflowId, runId })?.status === 'RUNNING') runtime.terminate(workflowId, reason);
    }),
    describe: request((workflowId) => {
      const run = runtime.describe({ workflowId });
      return run && executionOf(run);
    }),

    compare: request((asked) => runtime.compare(asked)),

    locate: request((id) => ({ ...executionOf(headOf(id)), nextFollowUpId: headOf(id).nextFollowUpId })),
    // Nothing is ever deleted here, so a saga's first workflow always holds its id.
    hasFollowUp: request(() => false),
    readRun: request((ref) => {
      const run = runtime.describe(ref);
      if (!run) throw new TakebackError('not-found', `Workflow ${ref.workflowId} has no run ${ref.runId}.`);
      const { workflowId, runId, startedAt, plan, from, closed: end } = run;
      const stored = { workflowId, runId, startedAt, plan, from, closed: end, resets: [], ledger: copy(run.ledger) };
      return { ...stored, sagaLedger: request(() => ledgerOf(run)) };
    }),
    follow,
    replay,

    listSagas: request(({ from, limit }, wanted) =>
      listed(from)
        .filter(({ saga }) => wanted(saga))
        .slice(0, limit),
    ),
    listHeld: request(() =>
      listed()
        .map(({ saga }) => saga)
        .filter(({ status }) => status !== 'running' && !hasEnded(status)),
    ),
    listRuns: request(({ since, open, idPrefix = '', limit }) =>
      sagaRuns()
        .map(({ run }) => run)
        .filter((run) => run.workflowId.startsWith(idPrefix))
        .filter((run) => !run.closed || !(open || run.closed.at < Date.parse(since ?? '')))
        .slice(0, limit)
        .map(({ workflowId, taskQueue, startedAt, memo }) => ({
          saga: sagaIdOf(workflowId),
          taskQueue,
          startedAt: new Date(startedAt).toISOString(),
          summary: memo[MEMO_KEY] as Memo | undefined,
        })),
    ),
    awaitLists: request(() => true),

    readSwitch: request((target) => {
      const run = runtime.describe({ workflowId: switchId(target) });
      return isSwitchedOff(run) ? switchOf(run) : undefined;
    }),
    listSwitches: request(() => [...runtime.runs()].filter(isSwitchedOff).map(switchOf)),
  };
}
