// A live saga as a model's tools. Every integration is a thin layer over this, and none of it can approve or resolve.
import { buildCatalog } from '../../contract/catalog/catalog.js';
import type { Config } from '../../contract/config.js';
import { TakebackError } from '../../contract/errors.js';
import type { Gate } from '../../contract/ledger/ledger.js';
import type { CallReply } from '../../contract/ledger/live.js';
import { suggest } from '../../contract/common/suggest.js';
import { excerpt, oneLine } from '../../contract/common/text.js';
import { effectsOf, shareResources } from '../../workflows/machine/index.js';
import { type LiveSaga, originOf } from '../live.js';
import { branchIn, branchResult, isBranchOf, listActions } from './actions.js';
import { parseOwn, readArguments, type Writing } from './arguments.js';
import { questionsAfterEdits } from './ask-again.js';
import { type CallIds, notRunAgain, type SendIds, sendIdsOf } from './call-ids.js';
import { type Confirm, confirmCall } from './confirm.js';
import { type AgentTool, defineAgentTools, INSTRUCTIONS, OWN_INPUTS, type OwnTool } from './definitions.js';
import type { Spelling } from './names.js';
import { MODEL_ERRORS, readPlan, runPlan } from './plan-tool.js';
import { Plans } from './plans.js';
import { keep, redo } from './redo-tools.js';
import { type AgentResult, callResult, isWaiting, outdatedBy, planResult, resultOf } from './results.js';
import { type Message, Turns } from './turns.js';
import { UndoTools } from './undo-tools.js';
import { callUpdates, planUpdates, Updates } from './updates.js';

export type { Confirm };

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
  const isPlan = (id: string): boolean => plans.owns(id) || isBranchOf(live.id, id);
  const acts = (name: string): boolean => Boolean(toolNamed(name)?.source ?? toolNamed(name)?.readOnly === false);
  const turns = new Turns(live, acts);

  async function callTool(tool: string, args: unknown, ids: SendIds, confirm?: Confirm): Promise<AgentResult> {
    const send = (): Promise<CallReply> => live.call(tool, args as object, { callId: ids.callId, sender: ids.sender });
    const reply = await send();
    if (ids.mayBeOtherCall(reply.live?.sender) && reply.live?.settledAt && ids.callId !== ids.repeatableId) {
      if (reply.call?.reversibility === 'read')
        return callTool(tool, args, { ...ids, callId: ids.repeatableId }, confirm);
      return notRunAgain(callResult(reply), { overwritten: await isOverwritten(reply) });
    }
    return callResult(await confirmCall(live, reply, send, confirm));
  }

  async function isOverwritten(reply: CallReply): Promise<boolean> {
    const effects = effectsOf(await live.ledger());
    const at = effects.findIndex(({ id }) => id === reply.id);
    return at >= 0 && effects.slice(at + 1).some((later) => shareResources(reply, later));
  }

  function watchForEdits(action: string, tool: AgentTool | undefined): void {
    if (!(tool?.source ? [tool] : tools).some((each) => each.mayConfirm)) return;
    const place = isPlan(action) ? { saga: action } : { saga: live.id, step: action };
    // No caller is there to get an error of `confirm`, so the question then stays open.
    const confirm = (gate: Gate): Promise<unknown> =>
      (async () => options.confirm?.(gate))().catch((error: unknown) =>
        process.emitWarning(String(error), 'TakebackWarning'),
      );
    updates.watch(`${action} edits`, questionsAfterEdits(link, place, confirm));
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
      case 'undo_last_turn':
        await parseOwn(OWN_INPUTS.undo_last_turn, args);
        return undoTools.undoTurn(ids);
      case 'redo_action':
        return redo(live, (await parseOwn(OWN_INPUTS.redo_action, args)).id || undefined, ids, confirm);
      case 'keep_action':
        return keep(live, (await parseOwn(OWN_INPUTS.keep_action, args)).id);
      case 'list_actions': {
        const ledger = await live.ledger();
        return listActions(ledger, await plans.recent(ledger), link.backend.now());
      }
      case 'action_status': {
        const { id } = await parseOwn(OWN_INPUTS.action_status, args);
        if (plans.owns(id)) return planResult(await plans.ledger(id));
        return isPlan(id) ? branchResult(branchIn(await live.ledger(), id)) : callResult(await live.step(id));
      }
      case 'run_plan':
        return runPlan(live, plans, await readPlan(args, tools), ids, confirm);
    }
  }

  async function dispatch(
    name: string,
    given: unknown,
    { messages = [], ...output }: Writing & { messages?: Message[] },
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
      if (acts(name)) await turns.enter(messages, ids.callId);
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
    async call(name, args, { confirm = options.confirm, stopReason, written, messages, ...ids } = {}) {
      const result = await dispatch(name, args, { stopReason, written, messages }, sendIdsOf(ids), confirm);
      const { action } = result;
      if (action !== undefined && !isWaiting(result)) updates.forget(action);
      // A child has no outcome of its own to wait for. Its result lists its calls.
      else if (action !== undefined && !result.actions) {
        updates.watch(action, isPlan(action) ? planUpdates(link, action, result) : callUpdates(live, action, result));
        watchForEdits(action, toolNamed(name));
      }
      for (const outdated of outdatedBy(result)) updates.forget(outdated);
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
