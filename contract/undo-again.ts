import type { Json } from './json.js';
import type { Work } from './messages.js';

/** A new undo of a step that someone else had taken back. */
export interface RepeatedUndo extends Work {
  /** The state that the saga has restored since then, by undoing an earlier step on the same resources. */
  restoredSince?: Json;
}
