// The `reason` of a step, of a saga, and of an effect that remains.
import { formatBytes, LIMITS } from '../limits.js';
import type { Attempt, Gate, Step, StuckCause } from '../ledger/step.js';
import { fewOf, plural } from '../common/text.js';
import { type Coded, renderer, type Texts } from './coded.js';
import { actionPhrase, lastAnswer, type Sender, withSender } from './phrases.js';

type OfStep = { step: Step };
type Count = { count: number };
type Interruption = { how: 'terminated' | 'reset' };

const earlierCalls = (count: number): string => plural(count, 'earlier call');
const after = (start: string, reason: string | undefined): string => (reason ? `${start}; ${reason}` : start);

const STEP = {
  /** A tool's own words, or a reason that the ledger already has. */
  quoted: ({ text = '' }: { text?: string }) => text,
  refused: ({ step }: OfStep) => lastAnswer(step),
  'out-of-attempts': ({ step, attempts }: OfStep & { attempts: Attempt[] }) =>
    `${lastAnswer(step)}${attempts.at(-1)?.ruledOut ? ', and a check showed that it did not happen' : ''} (${plural(attempts.length, 'attempt')})`,
  'outcome-unknown': ({ step }: OfStep) => `its outcome is unknown: ${lastAnswer(step)}`,
  'stopped-before-success': ({ step }: OfStep) => `the saga stopped before it succeeded: ${lastAnswer(step)}`,
  'interrupted-before-success': ({ how }: Interruption) => `the workflow was ${how} before it succeeded`,
  'stopped-halfway': ({ why }: { why: string }) => `only a part of it was done: ${why}`,
  'not-resumable': 'the tool cannot do the rest alone',
  'said-partly': ({ by, reason }: Sender) => `${by}: ${reason}`,
  'rest-not-happened': ({ by, reason }: Sender) => `the rest did not happen (${by}: ${reason})`,
  'part-not-found': 'it found nothing, although a part had been done',
  overtaken: ({ by }: { by: string }) => `it is no longer independent of ${by}, which has run`,
  'ledger-full': `the saga holds more than ${formatBytes(LIMITS.ledgerBytes)} of values; split the plan`,
  'keeps-changing': ({ count }: Count) => `what it would do changed after each of ${count} approvals`,
  'gate-expired': ({ gate }: { gate: Gate }) => `the gate expired at ${gate.deadline}`,
  rejected: (sender: Sender) => withSender('rejected', sender),
  declined: (sender: Sender) => withSender('declined', sender),
  'undo-not-approved': ({ why }: { why: string }) => `its undo was not approved: ${why}`,
  skipped: (sender: Sender) => withSender('skipped', sender),
  kept: (sender: Sender) => withSender('kept', sender),
  'undone-by-hand': ({ by, reason }: Sender) => `undone by hand (${by}: ${reason})`,
  'not-happened': ({ by, reason }: Sender) => `it did not happen (${by}: ${reason})`,
  'all-kept': 'a person chose to keep it',
  'taken-back-by-others': ({ parts }: { parts: string[] | true }) =>
    `someone else had already taken ${parts === true ? 'it' : `its change to ${fewOf(parts)}`} back; if they undo that, it returns and can be undone again`,
  'change-not-shown':
    'its change does not show, so no undo was sent: reads are behind, or someone else took it back. It can be undone again',
  'no-change-seen': 'no undo was sent, because no read showed a change; if reads are behind, the change may still show',
  'saga-closed': 'the saga was closed first',
  'saga-stopped': 'the saga was stopped first',
  'root-stuck': ({ id }: { id: string }) =>
    `Its undo waits, because saga ${id} is stuck outside this branch. Repair that saga.`,
  'plan-stopped': 'its plan was stopped first',
  'redo-stale-value': ({ id }: { id: string }) =>
    `it may have used a value from the result of ${id}, which was undone; make the call again with the present value`,
  'redo-changed': 'what it would change has been changed since the undo',
  withdrawn: 'it was taken back before it was made',
  joined: ({ id }: { id: string }) => `it is the same call as ${id}`,
  late: 'the time to undo it has passed',
  'too-deep': ({ depth }: { depth?: number }) => `only the last ${depth} actions can be undone`,
} satisfies Texts;

const SAGA = {
  invalid: ({ count }: Count) => `the plan has ${plural(count, 'fault')}; nothing was run`,
  'step-stopped': ({ step }: OfStep) => `${step.id} (${step.tool}): ${step.reason}`,
  'step-stuck': ({ step, cause }: OfStep & { cause: StuckCause }) => `${step.id} (${step.tool}): ${cause}`,
  'step-unknown': ({ step, tool }: { step?: string; tool?: string }) => `${step} (${tool}): its outcome is unknown`,
  'at-gate': ({ gate }: { gate: Gate }) => `${gate.step} (${gate.tool}) needs approval: ${gate.why}`,
  paused: (sender: Sender) => withSender('held', sender),
  cancelled: (sender: Sender) => withSender('cancelled', sender),
  'parent-closed': 'its parent was closed before it had finished',
  'undo-asked': (sender: Sender) => withSender('undo asked for', sender),
  interrupted: ({ how }: Interruption) => `the workflow was ${how}`,
} satisfies Texts;

const EFFECT = {
  'not-undone': 'it has not been undone',
  'no-undo': ({ step }: OfStep) => `it is ${step.call?.reversibility}`,
  irreversible: ({ step: { terms } }: OfStep) =>
    `it cannot be taken back${terms.correction ? `, though ${terms.correction} can correct it` : ''}`,
  'before-undo-range': ({ to }: { to?: string }) => `it comes before ${to}, where the undo was asked to stop`,
  'before-preview-range': ({ to }: { to?: string }) => `it comes before ${to}`,
  terminated: 'the workflow was terminated before it was undone',
  'may-have-happened': ({ reason }: { reason?: string }) => after('it may have happened', reason),
  'only-part': ({ reason }: { reason?: string }) => after('only a part of it was done', reason),
  'rest-may-have-happened': ({ reason }: { reason?: string }) =>
    after('a part of it was done, and the rest may have been', reason),
  'undo-stopped-halfway': ({ reason }: { reason: string }) => after('its undo took back only a part', reason),
  'undo-found-nothing': ({ reason }: { reason: string }) =>
    after('its undo did not find it, so it is gone or hidden', reason),
  'only-accepted': ({ reason }: { reason: string }) => after('the provider accepted it', reason),
  'undo-may-have-worked': ({ reason }: { reason: string }) => after('its undo may have taken effect', reason),
  'undo-not-verified': 'its undo was sent, and has not been shown to have taken effect',
  'accepted-may-follow-undo': 'the provider had only accepted the call, and may carry it out after the undo',
  'accepted-never-seen': 'the provider accepted the call, which was never seen and may still be carried out',
  'in-doubt-not-verified': 'it may have happened, and its undo could not be verified',
  'may-land-after-undo':
    'an unanswered request may still land after the undo, because the tool declares no settleWithin',
  'restored-by-later-undo': ({ id }: { id: string }) =>
    `it was undone, but the undo of ${id} may have written later, and restores a state that held it`,
  unsettled: 'it is not yet known whether it happened',
  'near-unsettled': ({ id }: { id: string }) => `${id}, whose outcome is unknown, touches the same thing`,
  'changed-later': ({ step }: OfStep) => `a later step (to ${actionPhrase(step)}) changed the same thing`,
  'changed-outside': 'a later step of another branch changed the same thing',
  'past-final-step': ({ step }: OfStep) =>
    `its plan's step to ${actionPhrase(step)} cannot be taken back, so an operator must decide about the rest`,
  'undo-ended': 'the undo stopped before it, and it can still be undone',
  'separate-plan': ({ id }: { id: string }) =>
    `the plan ran as a saga of its own, which \`takeback undo ${id}\` takes back`,
  'undo-at-gate': "its undo awaits an operator's approval",
  'undo-conflict': 'someone else has changed it since, so a person must decide',
  'undo-objected': ({ step }: OfStep) => `its undo was stopped by ${step.undo?.attempts.at(-1)?.message}`,
  'undo-unknown': 'it is not known whether its undo went through, so a person must check',
  'undo-expired': 'the time to undo it has passed, so a person must decide',
  'undo-failed': 'its undo failed, so a person must look at it',
  'undo-queued': 'its undo waits behind another step',
} satisfies Texts;

/** Entries that count steps which are no longer in a live saga's ledger. */
const OLD_STEPS = {
  'retired-late': ({ count }: Count) => `the time to undo ${earlierCalls(count)} has passed`,
  'retired-too-deep': ({ count, depth }: Count & { depth?: number }) =>
    `only the last ${depth} actions can be undone, which leaves out ${earlierCalls(count)}`,
  'retired-irreversible': ({ count }: Count) => `${earlierCalls(count)} cannot be taken back`,
  'retired-lost': ({ count }: Count) => `the blob store has lost the record of ${earlierCalls(count)}`,
  'retired-unsure': ({ count }: Count) => `${earlierCalls(count)} may have left an effect, and can no longer be undone`,
  'retired-other': ({ count }: Count) => `${earlierCalls(count)} left an effect that can no longer be undone`,
  'retired-in-range': ({ last }: { last: number }) =>
    `step-${last}, and maybe others, left the ledger and cannot be undone`,
  archived: ({ count }: Count) => `nothing has undone ${plural(count, 'older call')}`,
  'not-listed': ({ count }: Count) =>
    `${plural(count, 'more step')} could not be undone, and this list has no room for them`,
  'not-reached': ({ count }: Count) => `this undo has not reached ${plural(count, 'more step')}`,
  'queue-lost': ({ count }: Count) =>
    `the blob store has lost the record of ${plural(count, 'step')} that this undo had not reached`,
} satisfies Texts;

const REASONS = { ...STEP, ...SAGA, ...EFFECT, ...OLD_STEPS };

export type Reason = Coded<typeof REASONS>;
export const reasonText = renderer(REASONS);
