import { onTestFinished } from 'vitest';
import { until } from './harness.js';

export async function all(events) {
  const found = [];
  for await (const event of events) found.push(event);
  return found;
}

/** Reads in the background, as a page does. */
export function listenTo(saga, options) {
  const [stop, seen] = [new AbortController(), []];
  const ended = (async () => {
    for await (const event of saga.events({ ...options, signal: stop.signal })) seen.push(event);
  })().catch((error) => {
    if (!stop.signal.aborted) throw error;
  });
  onTestFinished(() => stop.abort());
  const sees = (line) => until(() => lines(seen).includes(line), 20_000);
  return { seen, ended, sees };
}

/** Each event as a few words. */
export const lines = (events) =>
  events.map(({ type, step, turn, title, status }) =>
    [type === 'step' ? undefined : type, step ?? title ?? turn, status].filter(Boolean).join(' '),
  );

export const statusesOf = (events, id) =>
  events
    .filter(({ type, step }) => type === 'step' && step === id)
    .map(({ status }) => status)
    .filter((status, index, list) => status !== list[index - 1]);

/** The lines that say what came of something. */
export const outcomes = (events) => lines(events).filter((line) => !/ (waiting|running|undoing|unwinding)$/.test(line));

export const linkOf = (takeback) => takeback[Symbol.for('takeback.link')];
