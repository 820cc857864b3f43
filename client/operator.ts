// An operator's powers. They are kept off the client so that no surface given to a model has them.
import { type Audit, audit } from './audit/index.js';
import { type Bulk, bulk } from './bulk/index.js';
import { type Decisions, decisions } from './decisions.js';
import type { Takeback } from './takeback.js';

export * from './audit/public.js';
export * from './bulk/public.js';
export type { UndoPreview } from './decisions.js';

export interface Operator extends Decisions, Bulk, Audit {}

export function operator(takeback: Takeback): Operator {
  const one = decisions(takeback);
  return { ...one, ...bulk(takeback, one), ...audit(takeback) };
}
