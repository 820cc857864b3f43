// The notes that an agent's session keeps in its live saga. They have no effect on its calls.
import { isObject } from '../../../contract/json.js';
import type { Ledger } from '../../../contract/ledger.js';
import type { Note, NoteRequest } from '../../../contract/live.js';
import { timeOf } from '../move.js';

/** How many of each kind are kept. */
export const NOTES_KEPT: Record<Note['kind'], number> = { plan: 40, 'earlier-plans': 1, question: 100 };
const LONGEST = 8000;

export function isNoteRequest(request: unknown): request is NoteRequest {
  if (!isObject(request) || request.ask !== 'note') return false;
  const { digest, kind, value } = request;
  const texts = [digest, value].every((text) => typeof text === 'string' && text.length <= LONGEST);
  return texts && typeof kind === 'string' && Object.hasOwn(NOTES_KEPT, kind);
}

export function hasNote({ live }: Ledger, key: string): boolean {
  return live?.notes?.some((note) => note.key === key) === true;
}

export function withNote(ledger: Ledger, { kind, digest: key, value }: NoteRequest, now: number): Ledger {
  const { live } = ledger;
  if (!live) return ledger;
  const all = [...(live.notes ?? []), { kind, key, value }];
  const old = all.filter((note) => note.kind === kind).slice(0, -NOTES_KEPT[kind]);
  return { ...ledger, live: { ...live, lastActiveAt: timeOf(now), notes: all.filter((note) => !old.includes(note)) } };
}
