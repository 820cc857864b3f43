// An operator's powers. They are kept off the client so that no surface given to a model has them.
import { type Audit, audit } from './audit/index.js';
import { type Bulk, bulk } from './bulk/index.js';
import { type Comparisons, comparisons } from './compare.js';
import { type Credential, signerOf } from './credential.js';
import { type Decisions, decisions } from './decisions.js';
import { type Switches, switches } from './switches.js';
import { linkOf, type Takeback } from '../takeback.js';

export type { AuditFilter } from './audit/filter.js';
export { auditLines, type AuditFormat } from './audit/lines.js';
export type { AuditRecord } from './audit/records.js';
export { verifyIncident, type Verdict as IncidentVerdict } from './audit/verify.js';
export type { GateRef, StepRef } from './bulk/actions.js';
export type * from './bulk/agent/types.js';
export type { BulkOptions, BulkOutcome } from './bulk/each.js';
export type { StuckFilter, StuckGroup, StuckMember } from './bulk/groups.js';
export type { ComparedPart, Comparison, Diff, DiffLine } from '../../contract/ledger/comparison.js';
export type { Disabled, Switchable } from '../../contract/protocol/switches.js';
export { createCredential, type Credential } from './credential.js';
export type { UndoPreview } from './decisions.js';

export interface Operator extends Decisions, Comparisons, Switches, Bulk, Audit {
  /** The name in its credential, if it has one. */
  readonly name: string | undefined;
}

export interface OperatorOptions {
  /** An approver's credential, or the path of its file. It signs each decision. */
  credential?: string | Credential;
}

export function operator(takeback: Takeback, { credential }: OperatorOptions = {}): Operator {
  const signer = credential === undefined ? undefined : signerOf(credential);
  const name = signer?.name;
  const one = decisions(takeback, signer);
  return {
    name,
    ...one,
    ...comparisons(linkOf(takeback)),
    ...switches(linkOf(takeback), name),
    ...bulk(takeback, one),
    ...audit(takeback),
  };
}
