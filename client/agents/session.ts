// A live saga as a model's tools. Every integration is a thin layer over this, and none of it can approve or resolve.
import { buildCatalog } from '../../contract/catalog/catalog.js';
import type { Config } from '../../contract/config.js';
import { type ErrorCode, TakebackError } from '../../contract/errors.js';
import { isObject, type Json } from '../../contract/common/json.js';
import type { Gate } from '../../contract/ledger/ledger.js';
import type { CallReply } from '../../contract/ledger/live.js';
import { type Findings, parseIfJsonText } from '../../contract/plan/steps.js';
import { suggest } from '../../contract/common/suggest.js';
import { excerpt, oneLine } from '../../contract/common/text.js';
import { effectsOf, shareResources } from '../../workflows/machine/index.js';
import { hasCode } from '../link.js';
import { type LiveSaga, originOf } from '../live.js';
import { sagaHandle } from '../saga.js';
import { badArguments, parseOwn, readArguments, type Writing } from './arguments.js';
import { questionsAfterEdits } from './ask-again.js';
import { type CallIds, notRunAgain, type SendIds, sendIdsOf } from './call-ids.js';
import {
  type AgentTool,
  defineAgentTools,
  INSTRUCTIONS,
  OWN_INPUTS,
  type OwnTool,
  PLAN_OUTLINE,
} from './definitions.js';
import { type Spelling, withConfigNames } from './names.js';
import { Plans } from './plans.js';
import { type AgentResult, callResult, isWaiting, planResult, resultOf } from './results.js';
import { UndoTools } from './undo-tools.js';
import { callUpdates, planUpdates, Updates } from './updates.js';

/** The end user's answer, which the host gets from them and never from the model. Nothing leaves the gate open. */
export type Confirm = (gate: Gate) => boolean | undefined | Promise<boolean | undefined>;

export interface AgentOptions {
  confirm?: Confirm;
  /** Told when an action that was waiting has an outcome. The model also finds it in its next result. */
  onUpdate?: (update: AgentResult) => void;
  /** @internal For a framework that renames tools. */
  spell?: Spelling;
}

export interface AgentSession {
  readonly tools: AgentTool[];
  readonly instructions: string;
  /** Runs a model's tool call. Whatever the model got wrong comes back as a result; it throws only if takeback cannot be reached. */
  call(name: string, args: unknown, options?: CallIds & Writing & { confirm?: Confirm }): Promise<AgentResult>;
  /** Whether the call would stop for the end user, for a framework that asks before it runs a tool. */
  needsConfirmation(name: string, args: unknown): Promise<boolean>;
  /** @internal Takes the outcomes that the model has not been told yet. */
  takeUpdates(): AgentResult[];
  /** Stops watching for outcomes. The saga stays open. */
  stop(): void;
}

/** The codes of errors that mean that nothing was run, and that the model can do something about. */
const MODEL_ERRORS: ErrorCode[] = ['usage', 'invalid-plan', 'not-found', 'no-store'];

export function agentSession(live: LiveSaga, config: Config, options: AgentOptions = {}): AgentSession {
  const tools = defineAgentTools(buildCatalog(config), options.spell);
  // Descriptions and messages have the config's names, so a model may use one.
  const toolNamed = (name: string): AgentTool | undefined =>
    tools.find((tool) => tool.name === name) ?? tools.find(({ source }) => source === name);
  const { link, identity } = originOf(live);
  const secrets = config.tools.flatMap((tool) => tool.secrets ?? []);
  const plans = new Plans({ ...link, secrets }, live.id, identity);
  const updates = new Updates(options.onUpdate);
  const undoTools = new UndoTools(live, plans, updates);

  async function callTool(tool: string, args: unknown, ids: SendIds, confirm?: Confirm): Promise<AgentResult> {
    const send = (): Promise<CallReply> => live.call(tool, args as object, { callId: ids.callId, sender: ids.sender });
    let reply = await send();
    if (ids.mayBeOtherCall(reply.live?.sender) && reply.live?.settledAt && ids.callId !== ids.repeatableId) {
      if (reply.call?.reversibility === 'read')
        return callTool(tool, args, { ...ids, callId: ids.repeatableId }, confirm);
      return notRunAgain(callResult(reply), { overwritten: await isOverwritten(reply) });
    }
    while (reply.gate?.kind === 'confirm') {
      const { gate } = reply;
      const answer = await confirm?.(gate);
      // The text "no" is truthy.
      if (typeof answer !== 'boolean') break;
      // Someone else may have answered it first, or it may have expired.
      reply = await (answer ? live.confirm(gate.code) : live.decline(gate.code)).catch(unlessRefused(send));
      if (reply.gate?.code === gate.code) break;
    }
    return callResult(reply);
  }

  async function isOverwritten(reply: CallReply): Promise<boolean> {
    const effects = effectsOf(await live.ledger());
    const at = effects.findIndex(({ id }) => id === reply.id);
    return at >= 0 && effects.slice(at + 1).some((later) => shareResources(reply, later));
  }

  async function followPlan(id: string, confirm?: Confirm): Promise<AgentResult> {
    const saga = sagaHandle(link, id);
    for (let asked: string | undefined; ;) {
      const ledger = await plans.settle(saga.id);
      const gate = ledger.gates.find(({ kind, code }) => kind === 'confirm' && code !== asked);
      const answer = gate && (await confirm?.(gate));
      if (!gate || typeof answer !== 'boolean') return planResult(ledger);
      asked = gate.code;
      await (answer ? saga.confirm(asked) : saga.decline(asked)).catch(unlessRefused(() => saga.ledger()));
    }
  }

  function watchForEdits(action: string, tool: AgentTool | undefined): void {
    const isPlan = plans.owns(action);
    if (!(isPlan ? tools : [tool]).some((each) => each?.mayConfirm)) return;
    const place = isPlan ? { saga: action } : { saga: live.id, step: action };
    // No caller is there to get an error of `confirm`, so the question then stays open.
    const confirm = (gate: Gate): Promise<unknown> =>
      (async () => options.confirm?.(gate))().catch((error: unknown) =>
        process.emitWarning(String(error), 'TakebackWarning'),
      );
    updates.watch(`${action} edits`, questionsAfterEdits(link, place, confirm));
  }

  async function readPlan(args: unknown): Promise<{ goal?: string | null; steps: unknown[] }> {
    const findings: Findings = { faults: [], warnings: [] };
    if (isObject(args)) parseIfJsonText(args.steps as Json, ['args', 'steps'], findings);
    if (findings.faults.length > 0) throw badArguments(findings.faults);
    const plan = await parseOwn(PLAN_OUTLINE, args);
    return { ...plan, steps: withConfigNames(plan.steps, tools) };
  }

  async function callOwn(name: OwnTool, args: unknown, ids: SendIds, confirm?: Confirm): Promise<AgentResult> {
    switch (name) {
      case 'undo_last_action':
        await parseOwn(OWN_INPUTS.undo_last_action, args);
        return undoTools.undoLast(ids);
      case 'undo_action': {
        const { id, description } = await parseOwn(OWN_INPUTS.undo_action, args);
        if (!id && !description) throw new TakebackError('usage', 'give the id of the action, or a description of it');
        return id ? undoTools.undoById(id, ids) : undoTools.undoCalls({ matching: description ?? '' }, ids);
      }
      case 'list_actions':
        return undoTools.listActions();
      case 'action_status': {
        const { id } = await parseOwn(OWN_INPUTS.action_status, args);
        return plans.owns(id) ? planResult(await plans.ledger(id)) : callResult(await live.step(id));
      }
      case 'run_plan': {
        const { id: action, first } = await plans.start(live, await readPlan(args), ids);
        const outcome = async (): Promise<AgentResult> => {
          const earlier = ids.mayBeOtherCall(first) && planResult(await plans.ledger(action));
          return earlier && !isWaiting(earlier) ? notRunAgain(earlier) : followPlan(action, confirm);
        };
        return outcome().catch((error: unknown) => {
          // Its steps may have run by now, whatever the error's code.
          if (!hasCode(error, ...MODEL_ERRORS) || link.closed.aborted) throw error;
          return resultOf('unknown', 'The plan has started, and it is not known how far it got.', { action });
        });
      }
    }
  }

  async function dispatch(
    name: string,
    given: unknown,
    output: Writing,
    ids: SendIds,
    confirm?: Confirm,
  ): Promise<AgentResult> {
    const tool = toolNamed(name);
    try {
      if (!tool) {
        const hint = suggest(
          String(name),
          tools.map((each) => each.name),
        );
        throw new TakebackError('usage', `there is no tool ${excerpt(name)}${hint}`);
      }
      const args = readArguments(given, output);
      if (!tool.source) return await callOwn(name as OwnTool, args, ids, confirm);
      // Plain JSON is sent as it was written, because a saga knows a resent call by a digest of that text.
      const sent = typeof given === 'string' && /^\s*\{/.test(given) ? given : args;
      return await callTool(tool.source, sent, tool.readOnly ? { ...ids, callId: ids.repeatableId } : ids, confirm);
    } catch (error) {
      // A disconnect can come after the call has gone out, so it says nothing of what ran.
      if (!(error instanceof TakebackError) || link.closed.aborted) throw error;
      if (MODEL_ERRORS.includes(error.code) && (error.code === 'usage' || tool?.name !== 'action_status'))
        return resultOf('stopped', `Nothing was run: ${oneLine(error.message)}`);
      if (MODEL_ERRORS.includes(error.code) || error.code === 'refused')
        return resultOf('needs-attention', oneLine(error.message), { next: 'Do not call it again. Tell the user.' });
      throw error;
    }
  }

  return {
    tools,
    instructions: INSTRUCTIONS,
    async call(name, args, { confirm = options.confirm, stopReason, written, ...ids } = {}) {
      const result = await dispatch(name, args, { stopReason, written }, sendIdsOf(ids), confirm);
      const { action } = result;
      if (action !== undefined && !isWaiting(result)) updates.forget(action);
      else if (action !== undefined)
        updates.watch(
          action,
          plans.owns(action) ? planUpdates(link, action, result) : callUpdates(live, action, result),
        );
      if (action !== undefined && isWaiting(result)) watchForEdits(action, toolNamed(name));
      // An undelivered "done" is no longer true of these.
      for (const { step } of result.undone ?? []) updates.forget(step);
      const undelivered = updates.take();
      return undelivered.length > 0 ? { ...result, updates: undelivered } : result;
    },
    async needsConfirmation(name, args) {
      const tool = toolNamed(name);
      if (!tool?.source || !tool.mayConfirm) return false;
      return (await live.check(tool.source, args as object)).confirm;
    },
    takeUpdates: () => updates.take(),
    stop: () => updates.stop(),
  };
}

function unlessRefused<T>(instead: () => Promise<T>): (error: unknown) => Promise<T> {
  return (error) => {
    if (hasCode(error, 'refused')) return instead();
    throw error;
  };
}
