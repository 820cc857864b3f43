// Adds a turn, a branch or a step to a conversation.
import type { Ledger, LiveStep, Step, ToolSettings } from '../../../contract/ledger/ledger.js';
import type { Live, LiveRequest } from '../../../contract/ledger/live.js';
import { withSubAgent } from '../../../contract/ledger/origin.js';
import { type Actor, type Branch, branchId, type InTree } from '../../../contract/ledger/tree.js';
import { referencedSteps } from '../../../contract/plan/references.js';
import { callerFor } from '../../../contract/protocol/caller.js';
import type { CheckedPlan } from '../../../contract/protocol/messages.js';
import { readTraceparent } from '../../../contract/protocol/trace.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import { setupOf, timeOf } from '../step/move.js';
import { keyOf } from '../step/work.js';
import { branchesAround, branchWithId, isUnfinished } from './branches.js';

export type Asked<Ask extends LiveRequest['ask']> = LiveRequest & { ask: Ask };

/** A call's settings until a worker has reported those of its tool. */
const PROVISIONAL: ToolSettings = {
  idempotency: 'none',
  timeout: 60_000,
  retry: { attempts: 5, initial: 500, max: 30_000 },
  onUnknown: 'ask',
  hooks: [],
};

export const senderIn = ({ sender }: { sender?: unknown }): { sender?: string } =>
  typeof sender === 'string' ? { sender } : {};

/** Who sent a request for this tool, as its step records that. */
export function originOf(request: Asked<'call' | 'check' | 'plan'>, tool: string): Partial<LiveStep> {
  const [traceparent, caller] = [readTraceparent(request.traceparent), callerFor(request.caller, [tool])];
  return { ...senderIn(request), ...(traceparent && { traceparent }), ...(caller && { caller }) };
}

/** The place of a call that is made in this branch now. */
export function placeIn(saga: Ledger, branch: string | undefined): InTree {
  const turnIn = (id: string | undefined): string | undefined =>
    saga.live?.turns?.findLast((turn) => turn.branch === id)?.id;
  const childTurns = branchesAround(saga, branch).flatMap(({ id }): [string, string][] => {
    const turn = turnIn(id);
    return turn ? [[id, turn]] : [];
  });
  const [turn, actor] = [turnIn(undefined), branchWithId(saga, branch)?.actor];
  return {
    ...(branch && { branch }),
    ...(turn && { turn }),
    ...(childTurns.length > 0 && { childTurns }),
    ...(actor && { actor }),
  };
}

type Given = Pick<Step, 'tool' | 'args' | 'group' | 'readGroup' | 'secrets'> & { terms?: ToolSettings; live: LiveStep };

/** The conversation's next step. */
export function newStep(saga: Ledger, { tool, args, terms = PROVISIONAL, live, ...rest }: Given): Step {
  const calls = saga.live?.calls ?? 0;
  const key = keyOf(setupOf(saga).keySeed, calls);
  return {
    id: `step-${calls + 1}`,
    tool,
    args,
    ...rest,
    state: 'pending',
    key,
    attempts: [],
    checks: [],
    terms,
    live,
    engine: {},
  };
}

export function addStep(saga: Ledger, live: Live, given: Given): Step {
  const step = newStep(saga, given);
  live.calls++;
  saga.steps.push(step);
  return step;
}

export function addTurn(live: Live, { digest, title, branch }: Asked<'turn'>, now: number): void {
  live.turnCount = (live.turnCount ?? 0) + 1;
  const turn = { id: `turn-${live.turnCount}`, title, branch, startedAt: timeOf(now), digest, afterCalls: live.calls };
  live.turns = [...(live.turns ?? []), turn];
}

type NewBranch = Pick<Branch, 'kind' | 'parent' | 'digest'> &
  Partial<Pick<Branch, 'title' | 'sender' | 'replyTo' | 'actor'>>;

export function addBranch(saga: Ledger, live: Live, name: string, given: NewBranch, now: number): Branch {
  const { parent, title = name, actor = branchWithId(saga, parent)?.actor } = given;
  const branch = {
    id: branchId(parent ?? saga.id, name),
    ...given,
    title,
    actor,
    startedAt: timeOf(now),
    afterCalls: live.calls,
  };
  (live.branches ??= []).push(branch);
  return branch;
}

/** Nothing if the branch acts just as its parent does. */
export function actorFor(saga: Ledger, { branch, as }: Asked<'branch'>): Actor | undefined {
  const outer = branchWithId(saga, branch)?.actor;
  if (as?.agent === undefined && !as?.context && as?.queue === undefined) return outer;
  const { agent: above, parents, context } = outer ?? { agent: saga.agent, parents: [], context: undefined };
  const agent = as.agent ?? above;
  return {
    agent,
    parents: agent === above ? parents : [...parents, above ?? null],
    context: as.context ? { ...context, ...as.context } : context,
    queue: as.queue ?? outer?.queue,
  };
}

export function openBranch(saga: Ledger, live: Live, request: Asked<'branch'>, now: number): void {
  const { kind, name, branch: parent, digest, replyTo } = request;
  const known = branchWithId(saga, branchId(parent ?? saga.id, name));
  if (request.as?.agent !== undefined && request.as.agent !== saga.agent)
    live.agents = withSubAgent(live.agents, request.as.agent);
  if (known) delete known.closed;
  else addBranch(saga, live, name, { kind, parent, digest, replyTo, actor: actorFor(saga, request) }, now);
}

export function endNestedSaga(saga: Ledger, { branch: id, as, reason }: Asked<'end'>): void {
  const branch = branchWithId(saga, id);
  if (!branch || !isUnfinished(branch) || branch.stop || saga.stop) return;
  if (as === 'complete') branch.closed = true;
  else branch.stop = { cause: 'cancelled', reason: reasonText({ code: 'cancelled', by: 'its workflow', reason }) };
}

export function addPlan(saga: Ledger, live: Live, request: Asked<'plan'>, checked: CheckedPlan, now: number): void {
  const { name, branch: parent, digest } = request;
  const given = { kind: 'plan', parent, digest, title: checked.goal ?? 'A plan', ...senderIn(request) } as const;
  const branch = addBranch(saga, live, name, given, now);
  if (checked.faults.length > 0)
    return void Object.assign(branch, { faults: checked.faults, endedAt: branch.startedAt });

  const [terms, place, first] = [new Map(checked.terms), placeIn(saga, branch.id), live.calls + 1];
  const ids = new Map(checked.steps.map(({ id }, index) => [id, `step-${first + index}`]));
  for (const { id, tool, args, group, ...rest } of checked.steps) {
    const steps = referencedSteps(args).map((name): [string, string] => [name, ids.get(name) ?? '']);
    const own = `${digest} ${ids.get(id)}`;
    const call = { callId: own, digest: own, likeness: own, askedAt: timeOf(now), ...originOf(request, tool) };
    addStep(saga, live, {
      ...{ tool, args, terms: terms.get(tool), ...rest },
      // The number of its first step, which no group of another plan has.
      group: group === undefined ? undefined : first + checked.steps.findIndex((step) => step.group === group),
      live: {
        ...call,
        ...place,
        name: id,
        queued: true,
        argsFrom: 'plan',
        ...(steps.length > 0 && { references: { args, steps } }),
      },
    });
  }
}
