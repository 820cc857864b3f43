import { saga } from 'takeback/workflow';

export { takebackLive, takebackLock } from 'takeback/workflow';

/** Returns what its own code took the second saga's gate to say. */
export async function twoSagas() {
  await saga(({ step }) => step('add', { name: 'first' }), { id: 'first' });
  let verdict = 'not approved';
  await saga(({ gate }) => gate('Go on?').then(() => (verdict = 'approved')), { id: 'second' }).catch(() => {});
  return verdict;
}
