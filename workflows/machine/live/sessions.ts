// Several sessions can share a live saga, as MCP clients do. "Undo that" in one must not take back another's action.
import { formatDuration } from '../../../contract/duration.js';
import type { Ledger } from '../../../contract/ledger.js';
import type { Action, UndoChoice, UndoSelector } from '../../../contract/live.js';
import { stepsOf } from '../step/move.js';

/** `unique` differs for each call of the session. */
export const senderOf = (session: string, unique: string): string => `${session}/${unique}`;

export const isOfSession = (sender: string | undefined, session: string): boolean =>
  sender?.startsWith(senderOf(session, '')) === true;

/** Undoes nothing, and offers the action to choose. */
export function offer(action: Action, askedAt: string, now: number): UndoChoice {
  const age = formatDuration(Math.max(1000, now - Date.parse(askedAt)));
  const refusal = `the latest action is from ${age} ago, and is not known to be from this session`;
  return { steps: [], withdrawn: [], kept: [], candidates: [{ ...action, age }], refusal };
}

/** The choice of a latest effect, unless the request is for one session and the effect is another's. */
export function withinSession(saga: Ledger, { session }: UndoSelector, choice: UndoChoice, now: number): UndoChoice {
  if (session === undefined) return choice;
  const [id] = [...choice.steps, ...choice.withdrawn];
  const step = stepsOf(saga).find((each) => each.id === id);
  if (!step?.live || isOfSession(step.live.sender, session)) return choice;
  const { tool, call, undoableUntil, live } = step;
  return offer({ step: step.id, tool, summary: call?.summary ?? tool, undoableUntil }, live.askedAt, now);
}
