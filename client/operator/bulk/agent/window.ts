// The span of time that an undo covers. It is fixed once, and written into the ledger of each saga that it touches.
import { parseDuration } from '../../../../contract/common/duration.js';
import { TakebackError } from '../../../../contract/errors.js';
import type { Decision, Ledger, Time } from '../../../../contract/ledger/ledger.js';
import { excerpt } from '../../../../contract/common/text.js';
import type { AgentScope } from './types.js';

export interface Window {
  agent: string;
  since: Time;
  until?: Time;
}

/** A time with no zone would mean one moment on a laptop and another on a server. */
const ISO_TIME = /^(?<day>\d{4}-\d\d-\d\d)T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

function parseTime(value: unknown, now: number): number {
  if (value instanceof Date) return value.getTime();
  const day = typeof value === 'string' ? ISO_TIME.exec(value)?.groups?.day : undefined;
  if (day === undefined) return now - (parseDuration(value) ?? NaN);
  // Date.parse takes 30 February for 2 March.
  return new Date(day).toJSON()?.startsWith(day) ? Date.parse(value as string) : NaN;
}

function timeOf(name: string, value: unknown, now: number): Time {
  const millis = parseTime(value, now);
  if (millis > now)
    throw new TakebackError('usage', `${name}: ${excerpt(value)} is in the future. Nothing was undone.`);
  if (millis >= 0) return new Date(millis).toISOString();
  const expected = 'a duration such as 2h, or a time with its zone such as 2026-03-01T14:00Z';
  throw new TakebackError('usage', `${name}: expected ${expected}, got ${excerpt(value)}. Nothing was undone.`);
}

export function resolveWindow({ agent, since, until }: AgentScope, now = Date.now()): Window {
  if (typeof agent !== 'string' || agent.trim() === '') {
    throw new TakebackError('usage', `agent: expected an agent's name, got ${excerpt(agent)}. Nothing was undone.`);
  }
  const from = timeOf('since', since, now);
  const to = until === undefined ? undefined : timeOf('until', until, now);
  if (to !== undefined && to <= from) {
    throw new TakebackError('usage', `until (${to}) must come after since (${from}). Nothing was undone.`);
  }
  return { agent, since: from, until: to };
}

export function isAfter({ until }: Window, time: Time): boolean {
  return until !== undefined && time > until;
}

export function covers(window: Window, time: Time): boolean {
  return time >= window.since && !isAfter(window, time);
}

export function reasonFor({ since, until }: Window, reason: string | undefined): string {
  return `all that the agent did since ${since}${until ? ` until ${until}` : ''}${reason ? `: ${reason}` : ''}`;
}

const TIME = String.raw`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z`;
/** Version 0.1.0 stored the window only in the reason, in these words. They stay as they are if `reasonFor` changes. */
const STORED_BY_0_1 = new RegExp(`^all that the agent did since (?<since>${TIME})(?: until (?<until>${TIME}))?`);

function windowOf(decision: Decision): Partial<Window> {
  return decision.since === undefined ? (STORED_BY_0_1.exec(decision.reason ?? '')?.groups ?? {}) : decision;
}

/** The widest window of an undo that was asked for within this one, and began before it. */
export function earlierWindow(window: Window, ledgers: Ledger[]): Window | undefined {
  const recorded = ledgers
    .flatMap(({ decisions }) => decisions)
    .filter(({ action, at }) => action === 'undo' && at >= window.since)
    .flatMap((decision): Window[] => {
      const { since, until } = windowOf(decision);
      return since && since < window.since && Date.parse(since) >= 0 ? [{ agent: window.agent, since, until }] : [];
    });
  return recorded.sort((a, b) => a.since.localeCompare(b.since))[0];
}
