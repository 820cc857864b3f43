// Which commands need an approver's signature, and what each signature is bound to.
import { hasEnded, type Ledger, type Step, type Stuck, type Time } from '../../contract/ledger/ledger.js';
import { referencedSteps } from '../../contract/plan/references.js';
import type { Command, ResultUse, VerifyRequest } from '../../contract/protocol/messages.js';
import { gateSubject, statement, type RunChain } from '../../contract/protocol/statement.js';
import { isAboutRest } from './correctable.js';
import { acceptedAttempt } from './step/attempts.js';
import { isRead, isUndoable, mayHaveEffect, pointOfNoReturn } from './step/effects.js';
import { endedAtPart } from './step/part.js';
import { agentsOfStep, identityOf, stopAround } from './tree/branches.js';

/** Anyone who can start a saga may stop it, or take back what can be taken back cleanly. */
export function needsSignature(saga: Ledger, command: Command): boolean {
  if (command.action !== 'undo') return ['approve', 'reject', 'retry', 'resolve', 'resume'].includes(command.action);
  return command.force === true || saga.stuck !== undefined || pointOfNoReturn(saga) !== undefined;
}

function stuckFor({ steps, stuck }: Ledger, command: Command): Stuck | undefined {
  const named = 'step' in command ? steps.find(({ id }) => id === command.step) : undefined;
  return named?.live?.stuck ?? stuck;
}

/** The state that a command answers, and the steps that it concerns. */
function subjectOf(saga: Ledger, command: Command): { subject: unknown; steps: Step[]; all?: boolean } {
  const { id, steps, gates, paused, signedDecisions = 0 } = saga;
  const only = (step: string | undefined): Step[] => steps.filter((each) => each.id === step);
  if ('gate' in command) {
    const gate = gates.find(({ code }) => code === command.gate.trim().toUpperCase());
    const [step] = only(gate?.step);
    if (!gate || !step) return { subject: null, steps: [] };
    const { tool, args, key, call } = step;
    const gated = { kind: gate.kind, step: step.id, tool, args, key, fingerprint: call?.fingerprint };
    return { subject: gateSubject({ ...gated, ...identityOf(saga, step) }), steps: [step] };
  }
  if (command.action === 'resume') return { subject: [id, paused?.since], steps: [] };
  if (command.action === 'resolve' && command.corrects)
    return { subject: [id, 'correction', signedDecisions], steps: only(command.step) };
  const stuck = ['retry', 'resolve', 'undo'].includes(command.action) ? stuckFor(saga, command) : undefined;
  const seen = stuck && [stuck.step, stuck.cause, stuck.since];
  if (command.action === 'retry' || command.action === 'resolve')
    return { subject: [id, seen], steps: only(stuck?.step) };
  const forcesAll = command.action === 'undo' && command.force && stuck?.on !== 'undo';
  return {
    subject: [id, seen, signedDecisions],
    steps: forcesAll ? steps.filter(mayHaveEffect) : only(stuck?.step),
    all: forcesAll,
  };
}

export function statementFor(saga: Ledger, command: Command, chain: RunChain, at: Time): string {
  return statement(chain, command, subjectOf(saga, command).subject, at);
}

export function authorizationRequest(saga: Ledger, command: Command, chain: RunChain): VerifyRequest {
  const { subject, steps, all } = subjectOf(saga, command);
  const concerned = command.action === 'undo' ? saga.steps : steps;
  const archived = (all && saga.live?.archive?.tools) || [];
  return {
    command,
    statement: statement(chain, command, subject, command.signature?.at ?? ''),
    guarded: needsSignature(saga, command),
    agent: saga.agent,
    agentFromPlan: saga.agentFromPlan,
    subAgents: saga.live?.branches && [...new Set(concerned.flatMap((step) => agentsOfStep(saga, step)))],
    tools: [...new Map([...archived, ...steps.map(({ tool, terms }) => [tool, terms.roles ?? null] as const)])],
    resultUse: resultUse(saga, command, steps[0]),
  };
}

function resultUse(saga: Ledger, command: Command, step: Step | undefined): ResultUse | undefined {
  if (command.action !== 'resolve' || !step) return undefined;
  // No later step gets a part.
  if (command.as === 'partly') return { step: step.id, tool: step.tool, undoable: isUndoable(step), later: [] };
  if (command.as !== 'happened') return undefined;
  // With no result given, the step keeps the one that its provider gave.
  const hasOwn =
    step.result !== undefined &&
    !(endedAtPart(step) && isAboutRest(command.corrects)) &&
    (command.corrects !== undefined || acceptedAttempt(step) !== undefined);
  if (command.result === undefined && hasOwn) return undefined;
  const goesOn = !saga.stop && !hasEnded(saga.status) && !stopAround(saga, step.live?.branch);
  // In a live saga, a plan's references use the names that it gave its steps.
  const nameIn = ({ live }: Step): string | undefined => live?.references?.steps.find(([, id]) => id === step.id)?.[0];
  const refers = (other: Step): boolean =>
    !other.call &&
    other.state === 'pending' &&
    (other.live ? nameIn(other) !== undefined : referencedSteps(other.args).includes(step.id));
  const users = goesOn ? saga.steps.filter(refers) : [];
  const later = users.map(({ id, tool, args }) => ({ id, tool, args }));
  return {
    step: (users[0] && nameIn(users[0])) ?? step.id,
    tool: step.tool,
    undoable: isUndoable(step) && !isRead(step),
    later,
  };
}
