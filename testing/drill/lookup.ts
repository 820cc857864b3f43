// Tests a tool's `lookup` against what the drill knows of the call.
import { formatDuration } from '../../contract/common/duration.js';
import type { CheckReport } from '../../contract/protocol/messages.js';
import type { StepObserver } from './observer.js';

/** Whether `lookup` told the truth before the call, which `early` holds, and tells it now that the call has happened. */
export async function testLookup(observer: StepObserver, early: CheckReport): Promise<boolean> {
  // A lookup that goes by the state cannot tell a call that changes nothing from no call.
  if (observer.changedNothing) return true;
  if (early.answer === 'found' || early.answer === 'partly') {
    const cause = 'lookup matches something other than this call. Match on `key`, and return null otherwise.';
    observer.noteDifference('lookup found the call before it was sent.', [], cause);
    return false;
  }
  if (early.answer !== 'absent') observer.unobserved = `lookup failed for a call that was never sent: ${early.message}`;
  return findsCall(observer, false);
}

/** Whether `lookup` finds all of a call that has happened. `withHandle`: as after a lost completion. */
export async function findsCall(observer: StepObserver, withHandle: boolean): Promise<boolean> {
  const { probe, callChanged } = observer;
  const { answer, message, waited } = await probe.find(withHandle, 'found');
  if (answer === 'found') return true;
  if (answer === 'partly') {
    const cause = 'lookup does not count the items as run sends them.';
    observer.noteDifference('lookup said "partly" of a call that was whole.', callChanged, cause);
    return false;
  }
  const slow = waited === probe.terms.settleWithin ? 'settleWithin' : "the drill's lag";
  const noHandle = probe.deferred && !withHandle ? ' After a lost answer it gets no `handle`.' : '';
  observer.noteDifference(
    `lookup had not found a call that happened after ${formatDuration(waited)}${message ? `: ${message}` : ''}.`,
    callChanged,
    `lookup does not search by what run sends.${noHandle} If the provider is only slow to show a call, raise ${slow}.`,
  );
  return false;
}

/** Whether `lookup` says "partly" of a call that stopped halfway. */
export async function findsPart(observer: StepObserver): Promise<boolean> {
  const { answer, message } = await observer.probe.find(false, 'partly');
  if (answer === 'partly') return true;
  const said = { found: 'that it was whole', absent: 'that nothing had happened' }[answer as string];
  observer.noteDifference(
    `Of a call that stopped halfway, lookup said ${said ?? `nothing of use: ${message}`}.`,
    observer.callChanged,
    'lookup must return { partly } with the items that are there.',
  );
  return false;
}
