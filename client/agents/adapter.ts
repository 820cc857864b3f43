// What the framework adapters share: a session that never throws at a model, and the rule for a framework's yes.
import type { Config } from '../../contract/config.js';
import { TakebackError } from '../../contract/errors.js';
import type { Json } from '../../contract/json.js';
import type { Gate } from '../../contract/ledger.js';
import type { LiveSaga } from '../live.js';
import type { AgentTool } from './definitions.js';
import { type AgentResult, resultOf } from './results.js';
import { type AgentOptions, agentSession, type Confirm } from './session.js';

export interface AdapterOptions extends AgentOptions {
  /** Told of what the model is not: why takeback could not be reached, or `confirm` threw. The default is a process warning. */
  onError?: (error: unknown) => void;
  /** Stops the watching for late outcomes. */
  signal?: AbortSignal;
}

/** What to ask the end user. */
export interface Question {
  callId: string;
  tool: string;
  summary: string;
  preview?: Json;
}

export interface ApprovalOptions extends AdapterOptions {
  /** Told just before the framework asks for approval, since its own request holds only a name and arguments. */
  onQuestion?: (question: Question) => void;
}

interface Adapter {
  tools: AgentTool[];
  report: (error: unknown) => void;
  /** `ask` is the framework's way to the user. Where it has no answer, the host's `confirm` is tried. It rejects only with what `ask` throws. */
  call(name: string, args: unknown, callId: string | undefined, ask?: Confirm): Promise<AgentResult>;
  needsApproval(tool: AgentTool, args: unknown, callId?: string): Promise<boolean>;
}

/** A yes to a call answers that call's first gate. It covers no step of a plan, and no call that has changed since a yes. */
export function approvalOf(tool: AgentTool): Confirm {
  let spent = false;
  return (gate: Gate) => {
    if (spent || gate.tool !== tool.source || gate.why.includes('changed after it was approved')) return undefined;
    return (spent = true);
  };
}

/** From `action_status`, "stopped" would say that the action had no effect. */
function unreachable(tool: AgentTool | undefined): AgentResult {
  return tool?.readOnly
    ? resultOf(
        tool.name === 'action_status' ? 'unknown' : 'stopped',
        'That could not be looked up, because takeback gave no answer.',
        { next: 'Tell the user.' },
      )
    : resultOf('unknown', 'It is not known whether that went through, because takeback gave no answer.', {
        next: 'Do not call it again, since it could then happen twice. Tell the user. Later, list_actions may show it.',
      });
}

export function adapter(live: LiveSaga, config: Config, options: ApprovalOptions = {}): Adapter {
  const session = agentSession(live, config, options);
  const { tools } = session;
  const report = options.onError ?? ((error: unknown) => process.emitWarning(String(error), 'TakebackWarning'));
  options.signal?.addEventListener('abort', () => session.stop(), { once: true });

  async function askHost(gate: Gate): Promise<boolean | undefined> {
    try {
      const answer = await options.confirm?.(gate);
      // The text "no" is truthy.
      return typeof answer === 'boolean' ? answer : undefined;
    } catch (error) {
      report(error);
      return undefined;
    }
  }

  return {
    tools,
    report,
    async call(name, args, callId, ask) {
      let asking = false;
      const confirm: Confirm = async (gate) => {
        asking = true;
        const answer = await ask?.(gate);
        asking = false;
        return answer ?? askHost(gate);
      };
      try {
        return await session.call(name, args, { callId: callId || undefined, confirm });
      } catch (error) {
        if (asking) throw error;
        // Left to a framework, the error would reach the model as advice to try again.
        report(error);
        return unreachable(tools.find((tool) => tool.name === name));
      } finally {
        if (options.signal?.aborted) session.stop();
      }
    },
    async needsApproval({ source, mayConfirm }, args, callId = '') {
      if (!source || !mayConfirm) return false;
      const check = await live.check(source, args as object).catch((error: unknown) => {
        // The call will be refused for the same reason, and the model told why.
        if (error instanceof TakebackError && ['usage', 'refused'].includes(error.code)) return { confirm: false };
        report(error);
        return { confirm: true };
      });
      const { confirm, summary = source, preview }: { confirm: boolean; summary?: string; preview?: Json } = check;
      if (confirm) options.onQuestion?.({ callId, tool: source, summary, preview });
      return confirm;
    },
  };
}
