// What the stuck page and the saga page get beyond a `SagaView`.
import type { Decision, Repair, Resolution, Status } from '../../contract/ledger/ledger.js';
import type { SagaView } from './views.js';

/** A `resolve` that can be corrected, and what can be said in its place. */
export interface Correctable {
  step: string;
  decision: Decision & { as: Resolution };
  repairs: Repair[];
}

/** What an undo of the whole saga would do: take steps back, only stop it, or nothing, and why. */
export type UndoOffer = { does: 'undo' | 'stop' } | { does: 'nothing'; why: string };

export interface SagaDetails extends SagaView {
  /** Nothing moves until a person, the agent or a provider acts. */
  idle: boolean;
  undo: UndoOffer;
  correctable: Correctable[];
  /** The status of each plan, child and nested saga in it, by id. */
  branches: Record<string, Status>;
}
