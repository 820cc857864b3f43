// Parts that several messages share.
import { isStored } from '../blobs.js';
import { isObject } from '../common/json.js';
import { redactValue } from '../secrets/redact.js';
import type { Step, Track } from '../ledger/step.js';
import { clip, excerpt, oneLine } from '../common/text.js';

export interface Sender {
  by?: string;
  reason?: string;
}

/** "rejected by Ana: too much" */
export function withSender(verb: string, { by, reason }: Sender): string {
  return `${verb}${by ? ` by ${by}` : ''}${reason ? `: ${reason}` : ''}`;
}

/** A list of step ids that stays short in a sentence. */
export function listSteps(ids: string[]): string {
  return ids.length <= 5 ? ids.join(', ') : `${ids.slice(0, 4).join(', ')} and ${ids.length - 4} more`;
}

export function lastAnswer({ attempts }: Track): string {
  const last = attempts.at(-1);
  const wait = last?.retryAfter ? ` (retry after ${Math.ceil(last.retryAfter / 1000)} s)` : '';
  return `${last?.message ?? last?.outcome ?? 'it was never sent'}${wait}`;
}

export function undoSummary({ call }: Step): string {
  return call?.undoSummary ?? `Undo: ${call?.summary}`;
}

/** Text as the middle of a sentence. A name or an acronym at its start keeps its capitals. */
export function clause(text: string): string {
  const trimmed = oneLine(text).trim();
  const line = clip(trimmed.replace(/[.!]+$/, ''), 300);
  return /^\p{Lu}\p{Ll}*(\s|$)/u.test(line) ? line.charAt(0).toLowerCase() + line.slice(1) : line;
}

/** "delete the project Apollo" */
export function actionPhrase({ call, tool }: Step): string {
  const summary = call?.summary ?? tool;
  // With no `describe` and no description, the summary starts with the tool's name, which need not be a verb.
  return summary === tool || summary.startsWith(`${tool} (`) ? `call ${clause(summary)}` : clause(summary);
}

/** "book (what: first)" */
export function callPhrase(step: Step): string {
  const args = redactValue({ steps: [step] }, step.id, 'args', step.args);
  const fields = Object.entries(isObject(args) && !isStored(args) ? args : {}).map(
    ([name, value]) => `${name}: ${typeof value === 'string' ? clip(value, 60) : excerpt(value, 60)}`,
  );
  return oneLine(fields.length > 0 ? `${step.tool} (${clip(fields.join(', '), 160)})` : step.tool);
}

/** A step's reason, without the name of the rule that gave it. */
export function reasonPhrase({ reason = 'it failed' }: Step): string {
  return clause(reason.replace(/(^|; )(guard|postcondition) "[^"]*": /g, '$1'));
}
