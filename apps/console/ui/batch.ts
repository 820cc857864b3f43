// One decision for one or many targets, followed until it is known what came of each.
import type { Answers, Progress } from '../gate-views.js';
import type { Outcome, Target } from '../views.js';
import { ask, postForEach, problemOf } from './api.js';

export type Verb = 'approve' | 'reject' | 'retry';

export interface Item {
  target: Target;
  text: string;
}

/** `refused`: the saga did not take the decision. `unsure`: no answer came. */
export type Result = Omit<Progress, 'phase'> & { phase: Progress['phase'] | 'refused' | 'unsure' };

export interface Batch {
  verb: Verb;
  items: Item[];
  /** By `targetKey`. A target has none while its decision is on its way. */
  results: Map<string, Result>;
  /** Each is called when `results` has changed. */
  listeners: Set<() => void>;
}

export const targetKey = ({ id, gate, step }: Target): string => JSON.stringify([id, gate ?? step]);

export const newBatch = (verb: Verb, items: Item[]): Batch => ({
  verb,
  items,
  results: new Map(),
  listeners: new Set(),
});

export const isTaken = (result: Result | undefined): boolean =>
  result !== undefined && result.phase !== 'refused' && result.phase !== 'unsure';

export const TAKEN: Result = { phase: 'working', text: 'The saga has taken the decision.' };

const tell = ({ listeners }: Batch): void => listeners.forEach((listener) => listener());

function resultOf(verb: Verb, { ok, status, message, code }: Outcome): Result {
  if (ok) return TAKEN;
  // Only a decision that reached the saga comes back with its status.
  if (verb === 'retry' && status !== undefined) return { phase: 'failed', text: message };
  return { phase: code === 'timeout' || code === 'no-server' ? 'unsure' : 'refused', text: message };
}

/** Asks again, less and less often, for as long as any target is at work. */
export async function follow(batch: Batch): Promise<void> {
  for (let pause = 200; ; pause = Math.min(pause * 1.5, 10_000)) {
    const targets = batch.items
      .map(({ target }) => target)
      .filter((target) => batch.results.get(targetKey(target))?.phase === 'working');
    if (targets.length === 0) return;
    const answers = await ask<Answers<Progress>>('progress', { targets }).catch(() => []);
    for (const [index, answer] of answers.entries()) if (answer) batch.results.set(targetKey(targets[index]!), answer);
    tell(batch);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/** Resolves once every target has a result, also when the answer breaks off. The following goes on after that. */
export async function send(batch: Batch, decision: { by?: string; reason?: string }): Promise<void> {
  const { verb, items, results } = batch;
  const targets = items.map(({ target }) => target);
  // Each change redraws two long lists, so they are passed on a few times a second.
  const timer = setInterval(tell, 300, batch);
  let failure: unknown;
  await postForEach(verb, { targets, ...decision }, (outcome) => {
    results.set(targetKey(outcome), resultOf(verb, outcome));
  }).catch((error: unknown) => (failure = error));
  clearInterval(timer);
  const { code, message } = problemOf(failure);
  const phase = code === 'offline' || code === 'internal' ? 'unsure' : 'refused';
  for (const key of targets.map(targetKey)) if (!results.has(key)) results.set(key, { phase, text: message });
  tell(batch);
  void follow(batch);
}
