// The pieces of a reply that is one plain sentence, fit to be spoken.
import type { Step } from '../../../contract/ledger.js';
import { clip, oneLine } from '../../../contract/text.js';

/** Text as the middle of a sentence. A name or an acronym at its start keeps its capitals. */
export function clause(text: string): string {
  const line = clip(
    oneLine(text)
      .trim()
      .replace(/[.!]+$/, ''),
    300,
  );
  return /^\p{Lu}\p{Ll}*(\s|$)/u.test(line) ? line.charAt(0).toLowerCase() + line.slice(1) : line;
}

/** "delete the project Apollo" */
export function doing(step: Step): string {
  return step.call ? clause(step.call.summary) : `call ${clause(step.tool)}`;
}

/** A step's reason, without the name of the rule that gave it. */
export function because(step: Step): string {
  return clause((step.reason ?? 'it failed').replace(/(^|; )(guard|postcondition) "[^"]*": /g, '$1'));
}
