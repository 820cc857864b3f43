// What an undo of all of an agent's work answers. It is plain data, so the console's page may import it.
import type { Time } from '../../../../contract/ledger/ledger.js';

export interface AgentUndoProgress {
  /** Of `total` effects, those that have been undone, and those that have been left. */
  undone: number;
  left: number;
  total: number;
  /** The saga being undone now. */
  id?: string;
}

export interface AgentEffect {
  /** The saga's. */
  id: string;
  /** In a conversation: the plan or the child that it is in, and the sub-agent that made the call. */
  branch?: string;
  agent?: string;
  step: string;
  tool: string;
  summary: string;
  /** When the call was last sent. */
  at: Time;
}

export interface UndoneEffect extends AgentEffect {
  /** Whether the state was read back and found restored. Absent in a dry run. */
  verified?: boolean;
  /** It lies outside the window, and its saga unwound it while this undo ran. */
  outside?: true;
}

/**
 * - `irreversible`, `window-closed`, `conflict`, `stuck`: as the saga's own ledger has it.
 * - `kept`: a person chose so. `residue`: it was undone, and something of it stays, or may.
 * - `put-back`: someone else had restored the state. The effect returns if they undo that, and can then be undone.
 * - `needs-approval`: its undo waits at a gate. `held`: it waits behind a later effect, or another agent's.
 * - `deferred`: its call or its undo waits for the provider's answer.
 * - `outside-window`: undoing it would reach outside the window, or an earlier undo with a wider window left it.
 * - `unfinished`: its undo was not asked for, was refused, or is still under way.
 */
export type RemainsBecause =
  | 'irreversible'
  | 'window-closed'
  | 'conflict'
  | 'stuck'
  | 'kept'
  | 'residue'
  | 'put-back'
  | 'needs-approval'
  | 'deferred'
  | 'held'
  | 'outside-window'
  | 'unfinished';

export interface RemainingEffect extends AgentEffect {
  why: RemainsBecause;
  reason: string;
  /** False when the effect may or may not be there. */
  certain: boolean;
  /** The tool that corrects an irreversible call. */
  correction?: string;
}

/** In a dry run, each list holds what would be. */
export interface AgentUndoReport {
  agent: string;
  /** The window as it was fixed. To resume, ask again with these. */
  since: Time;
  until?: Time;
  /** The newest first. An effect that may still be there after its undo is not here, but in `remaining`. */
  undone: UndoneEffect[];
  remaining: RemainingEffect[];
  /** The plans that were stopped, by their own ids also inside a conversation, and, with `step`, the waiting calls of live sagas that were dropped. */
  stopped: { id: string; step?: string }[];
  /** How many effects in the window had been undone before. */
  alreadyUndone: number;
  /** How many effects of the same sagas lie outside the window, and stay. */
  outsideWindow: number;
  /** What the lists cannot account for, such as sagas past the namespace's retention. */
  gaps: string[];
  /** The start of an earlier undo of this agent that reached further back, and left something that can be undone. */
  earlierSince?: Time;
  /** Nothing remains, and there is no gap. */
  complete: boolean;
  message: string;
}
