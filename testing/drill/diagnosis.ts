// Names the likely mistake in a tool, from what the drill saw of one step.
import { sameJson } from '../../contract/common/json.js';
import type { Step, ToolSettings } from '../../contract/ledger/ledger.js';
import type { CheckReport, Effect } from '../../contract/protocol/messages.js';

export interface Seen {
  terms: ToolSettings;
  /** One for each delivery of the call that was acknowledged. */
  effects: Effect[];
  /** How many deliveries of the undo were acknowledged. */
  undos: number;
  abandoned: boolean;
  /** The drill stopped the call, or the undo, halfway. */
  callStopped: boolean;
  undoStopped: boolean;
  callChanged: boolean;
  /** A second delivery of the call changed the world. */
  callDoubled: boolean;
  /** The call or the undo was delivered twice. */
  repeated: boolean;
  /** `verifyUndo` tells a call that is still in effect from one that is undone. */
  verifies: boolean;
  /** The drill was given `observe`. */
  observes: boolean;
  probeFailure: string | undefined;
}

/** What shows that the call took effect twice, if anything does. An "already done" with no result shows nothing. */
export function duplicate({ callDoubled, effects }: Seen): string | undefined {
  if (callDoubled) return 'the call took effect twice';
  const results = effects.map(({ result }) => result).filter((result) => result !== undefined);
  const differs = results.some((result) => !sameJson(result, results[0]));
  return differs ? 'the call seems to have taken effect twice: its second delivery had another result' : undefined;
}

/** `isAsLeft`: the world is still as the call left it. */
export function whyNotRestored(seen: Seen, { undo, inDoubt, resultLost, result }: Step, isAsLeft: boolean): string {
  if (undo?.residue) return `The undo reported what it could not take back: ${undo.residue}`;
  if (inDoubt) return "With onUnknown: 'undo' the undo is given no result, and it seems to need one.";
  if (resultLost ?? (result === undefined && undo?.attempts.some(({ cause }) => cause === 'no-result')))
    return 'The undo is given no result, and it seems to need one. Give AlreadyDone the result, or declare lookup.';
  if (seen.callStopped && seen.undos > 0)
    return 'After a stop halfway, run must return the whole result, and undo must take back only what `result` names.';
  if (seen.undoStopped)
    return 'After a stop halfway, verifyUndo must return { partly }, and undo must leave out `done`.';
  if (seen.undos === 0) {
    return seen.abandoned
      ? 'The undo cannot succeed on what the call leaves.'
      : 'No undo was sent, because snapshot does not see what the call changes.';
  }
  if (duplicate(seen)) return whyRepeated(seen.terms, 'run');
  if (isAsLeft) return 'The undo does nothing.';
  if (seen.undos > 1) return whyRepeated(seen.terms, 'undo');
  return 'The undo does not take back all that the call did.';
}

export function whyUnobserved(seen: Seen, { answer }: CheckReport): string | undefined {
  if (seen.probeFailure) return seen.probeFailure;
  if (seen.callChanged) {
    const wasRead = answer === 'found' || seen.observes;
    return wasRead ? undefined : 'verifyUndo gave no verdict; return true or false from it, or give observe';
  }
  const verified = seen.verifies && answer === 'found';
  if (verified && !seen.repeated) return undefined;
  if (seen.observes || seen.terms.hooks.includes('snapshot'))
    return 'the call changed nothing that observe or snapshot reads, so its undo shows nothing';
  return verified
    ? 'verifyUndo alone cannot show that a repeated request did nothing; declare snapshot, or give observe'
    : 'nothing reads what it changes; declare snapshot or verifyUndo, or give observe';
}

export function whyRepeated({ idempotency }: ToolSettings, hook: 'run' | 'undo'): string {
  if (idempotency === 'none') return `${hook} went twice, because the tool's own check said that it had done nothing.`;
  const how = idempotency === 'key' ? 'does not pass `key` on, or the provider ignores it' : 'is not safe to repeat';
  return `The tool claims idempotency '${idempotency}', but ${hook} ${how}.`;
}
