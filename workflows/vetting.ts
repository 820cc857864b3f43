// Only a worker's config knows the approvers, so a command that may need one is put to an activity.
import { workflowInfo } from '@temporalio/workflow';
import type { Ledger } from '../contract/ledger.js';
import type { Command } from '../contract/messages.js';
import type { Venue } from '../contract/statement.js';
import { verify } from './activities.js';
import { decide, isGuarded, readCommand, verifyRequest } from './machine/index.js';

/** The command as the machine may have it: with its signature only if that is good. */
export type Vetted = { command: Command } | { refusal: string };

/** What would come of a command, leaving the workflow's random numbers alone. */
export function rehearse(ledger: Ledger, data: unknown): ReturnType<typeof decide> {
  return decide(ledger, data, 'update', { now: Date.now(), random: () => 0 });
}

export function thisRun(): Venue {
  const { workflowId, firstExecutionRunId } = workflowInfo();
  return { workflowId, firstRunId: firstExecutionRunId };
}

/** Calls `then` in the same turn as its last look at the ledger, so the verdict is on the state that the command meets. */
export async function vet(
  data: unknown,
  ledger: () => Ledger,
  venue: Venue,
  then: (vetted: Vetted) => void,
): Promise<void> {
  const command = readCommand(data);
  if (typeof command === 'string') return then({ refusal: command });
  if (!command.signature && !isGuarded(ledger(), command)) return then({ command });
  for (;;) {
    const rehearsed = rehearse(ledger(), command);
    if ('refusal' in rehearsed) return then(rehearsed);
    const request = verifyRequest(ledger(), command, venue);
    const verdict = await verify(request);
    if ('refusal' in verdict) return then(verdict);
    if (verifyRequest(ledger(), command, venue).statement === request.statement)
      return then({ command: verdict.signed ? command : { ...command, signature: undefined } });
  }
}
