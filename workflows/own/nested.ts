// A `saga()` inside another. It has no workflow of its own: it is a branch, and sends its steps to the outermost saga.
import {
  type ApplicationFailure,
  CancellationScope,
  condition,
  scheduleLocalActivity,
  workflowInfo,
} from '@temporalio/workflow';
import { messageOf } from '../../contract/errors.js';
import { type Json, jsonBytes } from '../../contract/common/json.js';
import { clip } from '../../contract/common/text.js';
import type { Identity, Status } from '../../contract/ledger/ledger.js';
import { endDigest, type LiveRequest, type ParentAnswer } from '../../contract/ledger/live.js';
import { BRANCH_MARK, branchId, isBranchName } from '../../contract/ledger/tree.js';
import { formatBytes, LIMITS } from '../../contract/limits.js';
import { STATUS_ACTIVITY } from '../../contract/protocol/names.js';
import { wholeResult } from '../runtime/whole-result.js';
import { bodyOf, type Outer, tellRoot } from './outer.js';
import { answersFor, checkStep, failure, type StepFunction } from './steps.js';

/** A root that is terminated tells nobody. So a wait asks whether it is still there, less often as time passes. */
const PING = { first: 10_000, last: 6 * 3_600_000 };

let opened = 0;

export interface Branch extends Outer {
  /** Resolves to nothing if the root's workflow has closed. */
  ask(request: LiveRequest): Promise<ParentAnswer | undefined>;
}

function branchIn({ root, id: parent }: Outer, name: string): Branch {
  const id = branchId(parent, name);
  const answers = answersFor(id);
  async function ask(request: LiveRequest): Promise<ParentAnswer | undefined> {
    let isOpen = await tellRoot(root, { ...request, replyTo: workflowInfo().workflowId });
    for (let wait = PING.first; isOpen; wait = Math.min(wait * 2, PING.last)) {
      if (await condition(() => answers.has(request.digest), wait)) break;
      isOpen = await tellRoot(root, 'ping');
    }
    return answers.get(request.digest);
  }
  return { root, id, ask };
}

const notStarted = (id: string, why: string): ApplicationFailure =>
  failure('TakebackSagaStopped', `A saga inside ${id} was not started, and ran nothing. ${why}`, { id });

function whyUnusable(name: string, { agent = 'none', context = {} }: Identity): string | undefined {
  if (typeof name !== 'string' || !isBranchName(name))
    return `Give it an id of 1 to ${LIMITS.nameLength} characters, with no "~".`;
  if (typeof agent !== 'string' || agent === '' || agent.length > LIMITS.nameLength)
    return `Give it an agent of 1 to ${LIMITS.nameLength} characters.`;
  const fits = context?.constructor === Object && jsonBytes(context) <= LIMITS.contextBytes;
  return fits ? undefined : `Give it a context that is an object of at most ${formatBytes(LIMITS.contextBytes)}.`;
}

/** For a root whose workflow has closed, and so cannot refuse by itself. */
async function requireCompleted(root: string): Promise<void> {
  const status = await scheduleLocalActivity<Status | null>(STATUS_ACTIVITY, [root], {
    startToCloseTimeout: '1 minute',
    retry: { maximumInterval: '1 minute' },
    summary: 'Read how the outer saga ended',
  });
  if (status && status !== 'completed') throw notStarted(root, `That saga is ${status}.`);
}

/**
 * Opens a branch of the innermost saga that has not completed. Nothing if all have, and the new saga stands alone.
 * Throws if that saga was stopped: its ledger would say `undone` while the new saga's effects stay.
 */
export async function openBranch(outer: Outer, name: string, identity: Identity): Promise<Branch | undefined> {
  const { root } = outer;
  const { workflowId, originalExecutionRunId: run, continuedFromExecutionRunId, taskQueue: queue } = workflowInfo();
  const { agent, user, context } = identity;
  const fault = whyUnusable(name, identity);
  if (fault) throw notStarted(outer.id, fault);
  // What an earlier run left unfinished is undone first, since this run may do it again.
  if (continuedFromExecutionRunId) await tellRoot(root, { gone: workflowId, but: run });

  for (let parent = outer.id; ; parent = parent.slice(0, parent.lastIndexOf(BRANCH_MARK))) {
    const branch = branchIn({ root, id: parent }, name);
    const answer = await branch.ask({
      ...({ ask: 'branch', kind: 'saga', name, user, as: { agent, context, queue } } as const),
      branch: parent === root ? undefined : parent,
      digest: `branch ${branch.id} ${++opened} ${run}`,
    });
    if (answer?.ok) return branch;
    if (!answer) await requireCompleted(root);
    else if (!answer.outerCompleted) throw notStarted(parent, answer.message);
    if (!answer || parent === root) return undefined;
  }
}

export async function runNested<T>(branch: Branch, body: (step: StepFunction) => Promise<T>): Promise<T> {
  const { id, root } = branch;
  const stopped = ({ status }: Partial<ParentAnswer> = {}): ApplicationFailure =>
    failure(
      'TakebackSagaStopped',
      `Saga ${id} ended ${status ? `as ${status}` : `with ${root}`}. \`takeback show\` has its ledger.`,
      { id, status },
    );
  let ended: Promise<ParentAnswer | undefined> | undefined;
  function end(as: 'complete' | 'unwind', error?: unknown): Promise<ParentAnswer | undefined> {
    const reason = as === 'unwind' ? clip(messageOf(error), LIMITS.textLength) : undefined;
    const request = { ask: 'end', as, reason, branch: id, digest: endDigest(id) } as const;
    return (ended ??= CancellationScope.nonCancellable(() => branch.ask(request)));
  }

  let calls = 0;
  async function step<Result>(tool: string, args: object = {}): Promise<Result> {
    checkStep(++calls, tool, args);
    const [callId, digest] = [`call-${calls}`, `call-${calls} ${id}`];
    if (CancellationScope.current().consideredCancelled) await CancellationScope.current().cancelRequested;
    const request = { ask: 'call', branch: id, tool, args: args as Json, callId, likeness: digest, digest } as const;
    const answer = await branch.ask(request).catch((error: unknown) => {
      // A cancelled step could still run, so cancelling one stops the saga.
      void end('unwind', error);
      throw error;
    });
    if (!answer || answer.status) throw stopped(answer);
    if (!answer.ok) throw failure('TakebackStepFailed', `${tool}: ${answer.message}`, { id });
    return (await wholeResult(answer.result)) as Result;
  }

  const inside = bodyOf({ root, id });
  let value: T;
  try {
    value = await inside.run(() => body(step));
  } catch (error) {
    const answer = await end('unwind', error);
    // The caller must not take a saga that left something behind for one that was undone.
    throw answer?.status === 'undone' ? error : Object.assign(stopped(answer), { cause: error });
  }
  const answer = await end('complete');
  if (!answer?.ok) throw stopped(answer);
  inside.complete();
  return value;
}
