// An agent's scope at the two moments that count: before a call's snapshot is read, and before the call is sent.
import type { Catalog } from '../contract/catalog.js';
import type { AttemptReport } from '../contract/messages.js';
import { limitsResources, outOfScope } from '../contract/scopes.js';
import { argumentsOf } from './arguments.js';
import { classify } from './failure.js';
import { Invocation } from './invocation.js';
import { resourcesOf } from './policy.js';

export async function barredByScope(invocation: Invocation, { scopes }: Catalog): Promise<AttemptReport | undefined> {
  const { work, tool } = invocation;
  if (!scopes || (work.kind !== 'prepare' && work.kind !== 'run')) return undefined;
  const call = { agent: work.agentFromPlan ? undefined : work.agent, tool };
  let message = outOfScope(scopes, call, Date.now());
  if (message === undefined && limitsResources(scopes, call)) {
    const resolved = work.kind === 'run' ? invocation : await withArguments(invocation);
    try {
      message = resolved && outOfScope(scopes, { ...call, resources: await resourcesOf(resolved) }, Date.now());
    } catch (error) {
      const { outcome, message: why, retryAfter } = classify(error, tool);
      if (outcome === 'refused') message = why ?? 'refused';
      else
        return { outcome: 'not-sent', cause: 'unreadable', message: `its resources are not known: ${why}`, retryAfter };
    }
  }
  return message === undefined ? undefined : { outcome: 'not-sent', cause: 'barred', message };
}

/** Nothing for arguments that do not fit, which preparing refuses before it runs any hook. */
async function withArguments({ work, entry, log, blobs, secrets }: Invocation): Promise<Invocation | undefined> {
  const parsed = await argumentsOf(work, entry);
  if ('faults' in parsed) return undefined;
  secrets.learn('args', parsed.value);
  return new Invocation(work, entry, parsed.value, log, blobs, secrets);
}
