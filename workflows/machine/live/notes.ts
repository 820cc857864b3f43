// The notes that an agent's session keeps in its live saga. They have no effect on its calls.
import type { Live, Note } from '../../../contract/live.js';

/** How many of each kind are kept. */
const NOTES_KEPT = 100;
const LONGEST = 500;

export const isTooLong = ({ kind, key, value, digest }: Note): boolean =>
  [kind, key, value, digest].some((text) => text.length > LONGEST);

export function addNote(live: Live, { kind, key, value, digest }: Note): void {
  const all = [...(live.notes ?? []), { kind, key, value, digest }];
  const old = all.filter((note) => note.kind === kind).slice(0, -NOTES_KEPT);
  live.notes = all.filter((note) => !old.includes(note));
}
