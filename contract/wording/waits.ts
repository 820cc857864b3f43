// What a gate and a deferred step show, and the summaries of the timers in Temporal's UI.
import type { WorkKind } from '../protocol/messages.js';
import type { Gate, Step, Time } from '../ledger/step.js';
import { type Coded, renderer, type Texts } from './coded.js';
import { listSteps } from './phrases.js';
import type { Awaited } from '../ledger/awaited.js';

const VERBS = { prepare: 'try', run: 'try', lookup: 'look up', undo: 'undo', verify: 'verify the undo of' };

/** "the provider's answer until 2026-03-01T14:00:00.000Z". `time` is for a reader that shows times in its own way. */
export function answerPhrase({ until }: Awaited, time = (at: Time): string => at): string {
  return `the provider's answer until ${time(until)}`;
}

/** Why a deferred step is not undone yet. `undoFollows`: its undo has been asked for. */
export function deferredReason(awaited: Awaited, undoFollows: boolean): string {
  if (awaited.of === 'undo') return `its undo was submitted, and waits for ${answerPhrase(awaited)}`;
  return `it waits for ${answerPhrase(awaited)}, and ${undoFollows ? 'its undo follows if it went through' : 'no undo of it has been asked for'}`;
}

const WAITS = {
  work: ({ kind, tool }: { kind: WorkKind; tool: string }) => `Waiting to ${VERBS[kind]} ${tool}`,
  gate: ({ gate: { kind, code, needs, approvals, summary } }: { gate: Gate }) =>
    kind === 'confirm'
      ? `Waiting for the user: ${summary}`
      : `Approve${needs > 1 ? ` (${approvals.length} of ${needs})` : ''} ${code}? ${summary}`,
  deferred: ({ tool, awaited }: { tool: string; awaited: Awaited }) =>
    `Waiting for ${answerPhrase(awaited)}: ${awaited.of === 'undo' ? 'undo ' : ''}${tool}`,
  'not-shown': ({ tool }: { tool: string }) => `Waiting for the change of ${tool} to show, before its undo`,
  idle: 'Open for calls',
} satisfies Texts;

const REJECTIONS = {
  'keeps-effect': 'A rejection keeps this effect, and the unwind goes on.',
  'stops-call': 'A rejection stops this call alone.',
  'undoes-nothing': ({ past }: { past: string }) =>
    `A rejection undoes nothing by itself, because ${past} cannot be taken back.`,
  unwinds: ({ steps, inBranch }: { steps: string[]; inBranch?: boolean }) =>
    `A rejection stops ${inBranch ? 'this plan' : 'the saga'} and ${steps.length > 0 ? `undoes ${listSteps(steps)}` : 'has nothing to undo'}.`,
} satisfies Texts;

export type RejectionEffect = Coded<typeof REJECTIONS>;
export const waitText = renderer(WAITS);
export const rejectionText = renderer(REJECTIONS);

/** Why the step needs a gate of this kind. */
export function gateReason(kind: Gate['kind'], { call, live }: Step, reopened: boolean): string {
  if (kind === 'undo') return 'its undo needs approval';
  return [
    kind === 'call' ? call?.needs?.why : 'the user must confirm it',
    reopened && 'it changed after it was approved',
    live?.repeats && `it repeats ${live.repeats}, which was already done`,
  ]
    .filter(Boolean)
    .join(', and ');
}

export const unnamedApprover = (kind: Gate['kind']): string =>
  kind === 'confirm' ? 'the user' : 'an unnamed operator';

/** The message of a deferred attempt. It is shown once the deadline has passed. */
export const dueText = (until: string): string => `the provider took it, and its answer was due by ${until}`;
