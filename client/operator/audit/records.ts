// What an export is made of. Other systems store these, so a field may be added but never changes its meaning.
import type { Fault } from '../../../contract/errors.js';
import type { Json } from '../../../contract/common/json.js';
import type {
  Attempt,
  Check,
  Decision,
  Edit,
  Reversibility,
  Status,
  StepState,
  Stuck,
  Time,
  Undo,
} from '../../../contract/ledger/ledger.js';
import type { Branch } from '../../../contract/ledger/tree.js';

export const AUDIT_FORMAT = 1;

export interface Subject {
  saga: string;
  /** In a conversation, the agent of the record's own branch. */
  agent?: string;
  /** The agents above a sub-agent, the root's first. */
  parents?: string[];
  /** The innermost plan, child or nested saga that it is in. */
  branch?: string;
  /** The conversation's turn, and its turns in the children that have their own. */
  turn?: string;
  childTurns?: string[];
  /** The host named no agent, so `agent` is the name that the plan gave. */
  agentFromPlan?: true;
  user?: string;
}

export interface SagaRecord extends Subject {
  type: 'saga';
  at: Time;
  endedAt?: Time;
  status: Status;
  live?: true;
  goal?: string;
  reason?: string;
  traceId?: string;
  faults?: Fault[];
  stuck?: Pick<Stuck, 'cause' | 'step' | 'discrepancy' | 'owner' | 'since'>;
}

/** A plan, a child or a nested saga of a conversation. */
export interface BranchRecord extends Omit<SagaRecord, 'type' | 'live' | 'traceId' | 'stuck'> {
  type: 'branch';
  kind: Branch['kind'];
  parent?: string;
}

export interface TurnRecord extends Subject {
  type: 'turn';
  at: Time;
  summary?: string;
}

export interface Sent extends Subject {
  /** Of the first attempt. Absent for a plan's step that had none. */
  at?: Time;
  endedAt?: Time;
  step: string;
  tool: string;
  /** The step's, at the time of the export. */
  state: StepState;
  summary?: string;
  requestIds: string[];
  attempts: Omit<Attempt, 'found'>[];
  checks: Omit<Check, 'found'>[];
  approval?: { gate: string; by: string[] };
  /** What it had done when it last stopped halfway. A call that was finished has none. */
  part?: { result: Json; byHand?: true };
}

export interface Reversal {
  how: string;
  command?: string;
  until?: Time;
  /** The tool that corrects an irreversible call. */
  correction?: string;
}

export interface CallRecord extends Sent {
  type: 'call';
  reversibility?: Reversibility;
  resources?: string[];
  args: Json;
  /** Each time that an operator changed the arguments, with those that were replaced. The oldest comes first. */
  edits?: Edit[];
  result?: Json;
  resultByHand?: true;
  accepted?: true;
  before?: Json;
  after?: Json;
  waivedBy?: string;
  /** The undone step that it does again, and the latest step that was made to do this one again. */
  redoes?: string;
  redoneAs?: string;
  reason?: string;
  /** Absent when there is nothing to take back. */
  reverse?: Reversal;
  /** What of it is in the world, or may be. */
  remains: { certain: boolean; reason: string }[];
}

export interface UndoRecord extends Sent {
  type: 'undo';
  verified?: boolean;
  byHand?: true;
  forced?: true;
  residue?: string;
  alreadyBack?: Undo['alreadyBack'];
  saved?: Undo['saved'];
  /** It met a conflict and wrote nothing, and the conversation went on. */
  setAside?: true;
  /** After that, the user chose to keep the effect. */
  keptByUser?: true;
}

export interface DecisionRecord
  extends
    Subject,
    Pick<
      Decision,
      'at' | 'action' | 'by' | 'via' | 'reason' | 'gate' | 'step' | 'as' | 'force' | 'edited' | 'corrects'
    > {
  type: 'decision';
  proof: 'signed' | 'self-declared' | 'anonymous' | 'engine';
}

/** A signal that counted for nothing. */
export interface IgnoredRecord extends Subject {
  type: 'ignored';
  at: Time;
  signal: string;
  reason: string;
}

/** Something that belongs in the export, and could no longer be read. */
export interface GapRecord extends Subject {
  type: 'gap';
  step?: string;
  reason: string;
}

/** An export is whole only if this is its last record. */
export interface EndRecord {
  type: 'end';
  format: typeof AUDIT_FORMAT;
  at: Time;
  namespace: string;
  filter: { sagas?: string[]; agent?: string; since?: Time; until?: Time };
  sagas: number;
  /** Those before this one. */
  records: number;
  gaps: number;
}

export type AuditRecord =
  | SagaRecord
  | BranchRecord
  | TurnRecord
  | CallRecord
  | UndoRecord
  | DecisionRecord
  | IgnoredRecord
  | GapRecord
  | EndRecord;
