import type { Catalog } from '../contract/catalog.js';
import { readIdentity } from '../contract/identity.js';
import { readLimits } from '../contract/live-input.js';
import type { CheckedPlan, CheckRequest } from '../contract/messages.js';
import { setUp } from './setup.js';

/** What a live saga starts from, in place of a checked plan. */
export function openRequest(request: CheckRequest, catalog: Catalog, searchAttributes: boolean): CheckedPlan {
  const { identity, faults } = readIdentity(request.identity);
  const limits = { keepUndoFor: catalog.keepUndoFor, undoDepth: catalog.undoDepth };
  try {
    const { keepUndoFor = limits.keepUndoFor, undoDepth = limits.undoDepth } = readLimits(request.limits ?? {});
    Object.assign(limits, { keepUndoFor, undoDepth });
  } catch (error) {
    faults.push({ path: 'options', message: (error as Error).message });
  }
  const setup = { ...setUp(request, catalog, searchAttributes), planHash: '' };
  return { identity, steps: [], terms: [], faults, setup, limits: { ...limits, notesPlans: true } };
}
