// A batch in words. The count of decisions that were taken is kept apart from what came of them.
import { type Batch, isTaken, type Result, targetKey, type Verb } from './batch.js';
import { report, type Report } from './parts/reports.js';
import type { Tone } from './words.js';

export const VERBS: Record<Verb, { action: string; done: string }> = {
  approve: { action: 'Approve', done: 'approved' },
  reject: { action: 'Reject', done: 'rejected' },
  retry: { action: 'Retry', done: 'retried' },
};

/** The worst comes first. */
export const TONES: Record<Result['phase'], Tone> = {
  refused: 'bad',
  unsure: 'bad',
  failed: 'bad',
  working: 'info',
  waits: 'warn',
  done: 'good',
};

export function summaryOf({ verb, items, results }: Batch): { tone: Tone; title: string } {
  const all = [...results.values()];
  const count = (phase: string): number => all.filter((each) => each.phase === phase).length;
  const others = Object.entries({
    refused: 'failed',
    unsure: 'with no answer',
    failed: { approve: 'went wrong afterwards', reject: 'stuck', retry: 'still failing' }[verb],
    working: 'still at work',
    waits: 'not finished',
  }).flatMap(([phase, words]) => (count(phase) > 0 ? `${count(phase)} ${words}` : []));
  const worst = Object.entries(TONES).find(([phase]) => count(phase) > 0)?.[1];
  return {
    tone: !worst || (worst !== 'bad' && all.length < items.length) ? 'info' : worst,
    title: [`${all.filter(isTaken).length} of ${items.length} ${VERBS[verb].done}`, ...others].join(', '),
  };
}

function reportOfOne({
  verb,
  items: [item],
  results: [entry],
}: Pick<Batch, 'verb' | 'items'> & { results: Result[] }): Report {
  const { target, text } = item!;
  const { done } = VERBS[verb];
  if (!entry) return { tone: 'info', title: `Sending: ${text}`, saga: target.id };
  const taken = done.charAt(0).toUpperCase() + done.slice(1);
  const heads: Partial<Record<Result['phase'], string>> = {
    refused: `Not ${done}`,
    unsure: `Perhaps not ${done}`,
    failed: `${taken}, but it went wrong`,
  };
  // The text of a retry is its old error, which may no longer be true.
  const subject = verb === 'retry' ? (target.step ?? target.id) : text;
  return {
    tone: TONES[entry.phase],
    title: `${heads[entry.phase] ?? taken}: ${subject}`,
    saga: target.id,
    text: entry.text,
  };
}

function reportOf(batch: Batch): Report {
  if (batch.items.length === 1) return reportOfOne({ ...batch, results: [...batch.results.values()] });
  const lines = batch.items.flatMap(({ target }) => {
    const result = batch.results.get(targetKey(target));
    return result && result.phase !== 'done' && result.phase !== 'working'
      ? { saga: target.id, text: result.text }
      : [];
  });
  return { ...summaryOf(batch), lines };
}

/** Puts the batch among the outcomes, and keeps it up to date there. */
export function reportBatch(batch: Batch): void {
  const update = report(reportOf(batch));
  batch.listeners.add(() => update(reportOf(batch)));
}
