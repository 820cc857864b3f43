// Describes the copies that an undo saves of the files that it replaces or deletes.
import type { Saved, Step } from './step.js';
import { oneLine, shellWord } from '../common/text.js';

const STEPS_NAMED = 10;

/** "a.txt, b.txt and 40 more" */
export function savedPaths({ paths, more = 0 }: Saved): string {
  return paths.map(oneLine).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** The first of these paths, as many as fit a ledger and a sentence. */
export function savedOf(all: string[]): Saved {
  const unique = [...new Set(all)];
  let length = 0;
  const paths = unique.filter((path, index) => (length += path.length + 2) <= 1000 || index === 0);
  return { paths, ...(paths.length < unique.length && { more: unique.length - paths.length }) };
}

/** One sentence on what the undos of these steps saved, with a space before it. It is empty if they saved nothing. */
export function savedNote(saga: string, steps: readonly Pick<Step, 'id' | 'undo'>[]): string {
  const saving = steps.flatMap(({ id, undo }) => (undo?.saved ? [{ id, ...undo.saved }] : []));
  if (saving.length === 0) return '';
  const { paths, more = 0 } = savedOf(saving.flatMap((each) => each.paths));
  const all = { paths, more: saving.reduce((sum, each) => sum + (each.more ?? 0), more) };
  const operands = [saga, ...(saving.length <= STEPS_NAMED ? saving.map(({ id }) => id) : [])];
  const words = ['takeback', 'restore', ...(operands.some((word) => word.startsWith('-')) ? ['--'] : []), ...operands];
  const command = oneLine(words.map(shellWord).join(' '));
  return ` The undo first saved a copy of ${savedPaths(all)}, which \`${command}\` brings back.`;
}
