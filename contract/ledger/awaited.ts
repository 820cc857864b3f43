// Which steps of a saga wait for a provider's answer, and until when.
import { awaitedAnswer } from './deferral.js';
import { hasEnded, type Ledger, type Step, type Track } from './ledger.js';

export type Awaited = NonNullable<ReturnType<typeof awaitedAnswer>>;

/** Whether the provider has ever said that it would answer later. */
export const wasDeferred = ({ attempts }: Track): boolean =>
  attempts.some(({ deferred, jobEnded }) => deferred ?? jobEnded);

/** A saga that has ended waits for nothing, and a step that is stuck waits for a person. */
export function awaitedIn({ status, stuck }: Ledger, step: Step): Awaited | undefined {
  return hasEnded(status) || stuck?.step === step.id || step.live?.stuck ? undefined : awaitedAnswer(step);
}

/** The first one due comes first. */
export function deferredSteps(ledger: Ledger): (Awaited & { step: Step })[] {
  const found = [];
  for (const step of ledger.steps) {
    const awaited = awaitedIn(ledger, step);
    if (awaited) found.push({ ...awaited, step });
  }
  return found.sort((a, b) => Date.parse(a.until) - Date.parse(b.until));
}
