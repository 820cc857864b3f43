export { z } from 'zod';
export { type Activity, activityTool, type ActivityToolOptions } from './activity-tool.js';
export type { BlobRef, Blobs, BlobStore, StoredValue } from './blobs.js';
export { redactLedger } from './secrets/redact.js';
export type { Approver } from './catalog/approvers.js';
export type { Config, Rule, RuleContext } from './config.js';
export { defineConfig, type TypedConfig } from './typed/config.js';
export type { ToolkitSchema } from './typed/toolkit.js';
export type { Duration } from './common/duration.js';
export { type Completion, type CompletionReceipt, deferred, type DeferredOptions } from './deferred.js';
export { AlreadyDone, Conflict, Refused, TakebackError, Unavailable, type ErrorCode, type Fault } from './errors.js';
export type { Json } from './common/json.js';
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
} from './ledger/ledger.js';
export type { Plan, PlanGroup, PlanStep } from './plan/plan.js';
export type { Notice, NoticeType } from './protocol/notice.js';
export type { Channel, Notify } from './catalog/notify.js';
export type { Grant, Scopes } from './catalog/scopes.js';
export {
  type ApprovalContext,
  defineTool,
  type EarlierCall,
  type HookContext,
  type RunContext,
  type Tool,
  type TypedTool,
  type UndoContext,
} from './tool.js';
