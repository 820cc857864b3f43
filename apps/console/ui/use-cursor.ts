import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isShortcut } from './keys.js';
import type { Row } from './use-stable-list.js';

export interface Cursor<T> {
  /** The row whose details show. */
  row: Row<T> | undefined;
  /** On a narrow screen, whether the details cover the list. */
  opened: boolean;
  point: (key: string) => void;
  open: (key: string) => void;
  close: () => void;
}

const MOVES: Record<string, number> = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };

/** Follows one row by its key, whatever comes and goes around it. */
export function useCursor<T>(rows: Row<T>[]): Cursor<T> {
  const [chosen, choose] = useState<{ key?: string; opened: boolean; byKey?: true }>({ opened: false });
  const last = useRef<string>(undefined);
  const find = (key: string | undefined): Row<T> | undefined => rows.find((each) => each.key === key);
  const row = find(chosen.key) ?? find(last.current) ?? rows[0];
  last.current = row?.key;

  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const move = MOVES[event.key];
      if (!move || !row || !isShortcut(event)) return;
      if (event.key.startsWith('Arrow') && !document.activeElement?.closest('.rows')) return;
      event.preventDefault();
      choose({ ...chosen, key: (rows[rows.indexOf(row) + move] ?? row).key, byKey: true });
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
  useLayoutEffect(() => {
    if (chosen.key === undefined) return;
    // Only one of the two can take the focus: on a narrow screen the other is hidden.
    for (const selector of ['.detail .back', '.row[aria-current=true] .row-main']) {
      // Scrolling after a click would put another row under the pointer.
      document.querySelector<HTMLElement>(selector)?.focus({ preventScroll: !chosen.byKey });
    }
  }, [chosen]);

  return {
    row,
    opened: chosen.opened && row !== undefined && row.key === chosen.key,
    point: (key) => choose({ key, opened: false }),
    open: (key) => choose({ key, opened: true }),
    close: () => choose({ key: row?.key, opened: false }),
  };
}
