// What the console's server tells its page about decisions: what one would do, and what came of it.

/** What rejecting a gate would do. */
export interface Stake {
  text: string;
  /** One sentence for each undo, in their order. */
  undoes: string[];
}

/** What has come of a decision that the saga took. Only `working` changes without a person. */
export interface Progress {
  phase: 'working' | 'waits' | 'done' | 'failed';
  text: string;
}

/** One answer for each target, in their order. It is null if the saga could not be read. */
export type Answers<T> = (T | null)[];
