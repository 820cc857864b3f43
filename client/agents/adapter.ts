// What the framework adapters share: a session that never throws at a model, and the rule for what a framework's approval covers.
import { randomUUID } from 'node:crypto';
import type { Config } from '../../contract/config.js';
import type { Json } from '../../contract/common/json.js';
import type { Gate, Ledger } from '../../contract/ledger/ledger.js';
import { hasCode } from '../link.js';
import { requestDigest as digestOf } from '../../contract/common/hash.js';
import { type LiveSaga, originOf } from '../live.js';
import type { Writing } from './arguments.js';
import type { CallIds } from './call-ids.js';
import type { AgentTool } from './definitions.js';
import { type AgentResult, resultOf } from './results.js';
import { type AgentOptions, agentSession, type Confirm } from './session.js';

export interface AdapterOptions extends AgentOptions {
  /** Gets the errors that the model is not shown: takeback could not be reached, or `confirm` threw. The default is a process warning. */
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
  /** `ask` is how the framework asks the user. Where it has no answer, the host's `confirm` is tried. It rejects only with what `ask` throws. */
  call(name: string, args: unknown, ids: CallIds & Writing, ask?: Confirm): Promise<AgentResult>;
  needsApproval(tool: AgentTool, args: unknown, callId?: string): Promise<boolean>;
  /** A yes to a call answers that call's first gate. It covers no step of a plan, and no call that has changed since the question. */
  approvalOf(tool: AgentTool, args: unknown, callId?: string): Confirm;
}

/** Options of a dispatcher that sees one tool call, and not the conversation. */
export type DispatchOptions = Pick<CallIds, 'turn'> & Pick<Writing, 'stopReason'>;

const questionKey = (callId: string, tool: string, args: unknown): string => digestOf(callId, tool, args);
const shownHash = ({ summary, preview }: Pick<Question, 'summary' | 'preview'>): string =>
  digestOf(summary, preview ?? null);

/** From `action_status`, "stopped" would say that the action had no effect. */
function unreachable(tool: AgentTool | undefined): AgentResult {
  return tool?.readOnly
    ? resultOf(
        tool.name === 'action_status' ? 'unknown' : 'stopped',
        'That could not be looked up, because takeback gave no answer.',
        { next: 'Tell the user.' },
      )
    : resultOf('unknown', 'takeback gave no answer, so that may have gone through, or may still be carried out.', {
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

  /** The answer may come to another process, so the saga keeps what the user was shown. */
  function noteQuestion(question: Question, args: unknown): Promise<unknown> {
    const key = questionKey(question.callId, question.tool, args);
    return originOf(live).note({ kind: 'question', key, value: shownHash(question), digest: randomUUID() });
  }

  return {
    tools,
    report,
    approvalOf(tool, args, callId = '') {
      let spent = false;
      return async (gate) => {
        if (spent || gate.tool !== tool.source || gate.reopened) return undefined;
        spent = true;
        const key = questionKey(callId, gate.tool, args);
        // With no note, the user was shown only the tool and its arguments.
        const isAsShown = ({ live: saga }: Ledger): boolean => {
          const shown = saga?.notes?.findLast((note) => note.key === key);
          return !shown || shown.value === shownHash(gate);
        };
        return (await live.ledger().then(isAsShown, report)) || undefined;
      };
    },
    async call(name, args, ids, ask) {
      let asking = false;
      const confirm: Confirm = async (gate) => {
        asking = true;
        const answer = await ask?.(gate);
        asking = false;
        return answer ?? askHost(gate);
      };
      try {
        return await session.call(name, args, { ...ids, confirm });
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
        if (hasCode(error, 'usage', 'refused')) return { confirm: false };
        report(error);
        return { confirm: true };
      });
      const { confirm, summary = source, preview }: { confirm: boolean; summary?: string; preview?: Json } = check;
      if (!confirm || !options.onQuestion) return confirm;
      const question = { callId, tool: source, summary, preview };
      // A description that is not noted could not be compared later, so it is not shown.
      const noted = 'summary' in check && (await noteQuestion(question, args).catch(report));
      options.onQuestion(noted ? question : { callId, tool: source, summary: source });
      return true;
    },
  };
}
