import type { Json } from '../../contract/common/json.js';

export const DRILL_FAULTS = [
  'fail-before',
  'fail-after',
  'lose-response',
  'deliver-twice',
  'lose-undo-response',
  'repeat-undo',
] as const;
/** A row has these only if its tool was seen to defer, or is a batch. */
export const SHAPE_FAULTS = ['lose-completion', 'lose-undo-completion', 'stop-halfway', 'stop-undo-halfway'] as const;
export type ShapeFault = (typeof SHAPE_FAULTS)[number];
export type DrillFault = (typeof DRILL_FAULTS)[number] | ShapeFault;

/** One run of the plan up to `step`, with `fault` on that step, and its unwind. */
export interface Scenario {
  step: string;
  fault: DrillFault;
}

/** One place in a state that is not as it was. A side is absent where the place did not exist. */
export interface Change {
  path: string;
  before?: Json;
  after?: Json;
}

export interface Difference {
  scenario: Scenario;
  /** The step at fault, which may come before the one that the scenario is about. */
  step: string;
  tool: string;
  /** What was seen, in a sentence. */
  what: string;
  changes: Change[];
  /** The likely cause. */
  cause: string;
}

/** An effect that the drill could not take back. */
export interface Leftover {
  scenario: Scenario;
  step: string;
  tool: string;
  args: Json;
  key: string;
  /** What each delivery of the call returned. */
  results: Json[];
  /** False when the effect may or may not be there. */
  certain: boolean;
  reason: string;
}

export interface DrillCell {
  /**
   * - `passed`: the world was seen to change, and to come back.
   * - `needs-person`: the same, but the saga was stuck on the way, and the drill resolved it.
   * - `differs`: `differences` has it.
   * - `unobserved`: the drill could not tell. `not-run`: it was interrupted first.
   * - `not-applicable`: the tool promises nothing that this fault would test.
   */
  outcome: 'passed' | 'needs-person' | 'differs' | 'unobserved' | 'not-applicable' | 'not-run';
  /** Why it did not simply pass. */
  note?: string;
  /** The earlier step that the outcome is due to, if it is not the row's own. */
  dueTo?: string;
  /** Why the saga was stuck although the tool did no wrong, whatever the outcome. */
  needsPerson?: string;
}

export interface DrillRow {
  step: string;
  tool: string;
  cells: Record<Exclude<DrillFault, ShapeFault>, DrillCell> & Partial<Record<ShapeFault, DrillCell>>;
}

export interface DrillReport {
  /** `incomplete`: no difference was seen, but something could not be observed, or no step could be drilled. */
  verdict: 'passed' | 'failed' | 'incomplete' | 'interrupted';
  rows: DrillRow[];
  differences: Difference[];
  unobserved: { step: string; tool: string; reason: string }[];
  leftOut: { step: string; tool: string; reason: string }[];
  /** The gates that the drill approved itself. */
  gatesPassed: { step: string; tool: string; kind: 'call' | 'undo' | 'confirm'; why: string }[];
  leftBehind: Leftover[];
  /** How the world differs between the start of the drill and its end. Absent unless `observe` read both. */
  worldChanges?: Change[];
}
