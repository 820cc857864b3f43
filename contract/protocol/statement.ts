// What an approver signs. A statement names one decision on one state of one workflow, so its signature fits nothing else.
import { canonical, type Json } from '../common/json.js';
import type { Identity, Time } from '../ledger/ledger.js';
import type { Command } from './messages.js';

/** The chain of runs that takes a command. A follow-up's first command comes before it has a run, and names none. */
export interface RunChain {
  workflowId: string;
  firstRunId: string;
}

/** The call, or the undo, that a gate holds back. Both the ledger and the work that sends it have all of this. */
interface Gated extends Identity {
  kind: 'call' | 'undo' | 'confirm';
  step: string;
  tool: string;
  args: Json;
  /** The call's key, also for its undo. */
  key: string;
  fingerprint?: string;
}

export function gateSubject({ kind, step, tool, args, key, fingerprint, agent, user, context }: Gated): unknown {
  return { kind, step, tool, args, key, agent, user, context, fingerprint: kind === 'undo' ? undefined : fingerprint };
}

export function statement({ workflowId, firstRunId }: RunChain, command: Command, subject: unknown, at: Time): string {
  const said = { ...command, signature: undefined };
  if ('gate' in said) said.gate = said.gate.trim().toUpperCase();
  return canonical(['takeback decision 1', workflowId, firstRunId, said, subject, at]);
}
