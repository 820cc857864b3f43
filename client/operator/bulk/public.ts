export type { GateRef, StepRef } from './actions.js';
export type { BulkOptions, BulkOutcome } from './each.js';
export type { StuckFilter, StuckGroup, StuckMember } from './groups.js';
export type * from './agent/types.js';
