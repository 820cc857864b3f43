import { dim, table } from './style.js';

/** A table under a heading row, or a sentence if it is empty. `cut` says that --limit left some out. */
export function listing(heads: string[], rows: string[][], { empty, cut }: { empty: string; cut: boolean }): string[] {
  if (rows.length === 0) return [empty];
  const more = cut ? [dim('There may be more: raise --limit to see them.')] : [];
  return [...table([heads.map((head) => dim(head)), ...rows]), ...more];
}
