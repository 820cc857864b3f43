// Requests to the console's server, with the token that came in the link.
import type { BulkLine, Outcome, Problem } from '../views.js';
import { storedSetting } from './stored-setting.js';

export const token = storedSetting('token');

/** A refusal. Throw one in a form to show its message there. */
export class Failure extends Error implements Problem {
  readonly code: string;

  constructor({ code, message }: Problem) {
    super(message);
    this.code = code;
  }
}

const LOST = 'The console does not answer. Check that it is still running.';
const UNSURE = 'The console did not answer, so this may or may not have been taken. Check the saga.';

export function problemOf(error: unknown): Problem {
  return error instanceof Failure ? error : { code: 'offline', message: UNSURE };
}

async function request(path: string, body?: object): Promise<Response> {
  const response = await fetch(`api/${path}`, {
    headers: { authorization: `Bearer ${token.get() ?? ''}`, ...(body && { 'content-type': 'application/json' }) },
    ...(body ? { method: 'POST', body: JSON.stringify(body) } : { signal: AbortSignal.timeout(30_000) }),
  });
  if (response.ok) return response;
  throw new Failure(((await response.json()) as { error: Problem }).error);
}

export async function read(path: string): Promise<string> {
  try {
    return await (await request(path)).text();
  } catch (error) {
    throw error instanceof Failure ? error : new Failure({ code: 'offline', message: LOST });
  }
}

/** Fires after each decision, so that what is on screen is read again. */
export const changes = new EventTarget();
const changed = (): void => void changes.dispatchEvent(new Event('change'));

/** Draws the page again, after a change to something that it keeps outside its components. */
export const redrawPage = (): void => void changes.dispatchEvent(new Event('redraw'));

/** A question that is too long for an address. It changes nothing. */
export async function ask<T>(path: string, body: object): Promise<T> {
  return (await (await request(path, body)).json()) as T;
}

export async function post(path: string, body: object): Promise<void> {
  await request(path, body).finally(changed);
}

export async function postForEach(path: string, body: object, onOutcome: (outcome: Outcome) => void): Promise<void> {
  try {
    const reader = (await request(path, body)).body!.pipeThrough(new TextDecoderStream()).getReader();
    let rest = '';
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (rest + chunk.value).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines.map((text) => JSON.parse(text) as BulkLine)) {
        if ('error' in line) throw new Failure(line.error);
        onOutcome(line.outcome);
      }
    }
  } finally {
    changed();
  }
}

export function withQuery(path: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}
