export { z } from 'zod';
export type { BlobRef, Blobs, BlobStore, StoredValue } from './blobs.js';
export { redactLedger } from './secrets.js';
export type { Approver } from './approvers.js';
export { defineConfig, type Config, type Rule, type RuleContext } from './config.js';
export type { Duration } from './duration.js';
export { Conflict, Refused, TakebackError, Unavailable, type ErrorCode, type Fault } from './errors.js';
export type { Json } from './json.js';
export type {
  Attempt,
  Gate,
  Ledger,
  Remaining,
  Reversibility,
  SagaSummary,
  Status,
  Step,
  StepState,
  Stuck,
  StuckCause,
} from './ledger.js';
export type { Plan, PlanGroup, PlanStep } from './plan/admit.js';
export type { Notice, NoticeType } from './notice.js';
export type { Channel, Notify } from './notify.js';
export type { Grant, Scopes } from './scopes.js';
export { defineTool, type HookContext, type RunContext, type Tool, type UndoContext } from './tool.js';
