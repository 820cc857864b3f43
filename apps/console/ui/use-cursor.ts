// The open item of a list. It is the one that the address names, and only the person changes that.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { pop, push, replace, useAddress } from './address.js';
import { isShortcut } from './keys.js';
import type { Row } from './use-stable-list.js';

/** A gate, which has a code, or a stuck step. */
interface Item {
  id: string;
  code?: string;
  step?: string;
}

export type Place = { id: string; gate?: string; step?: string };

export interface Cursor<T> {
  /** What the address names. Draw the details from this: its row may have gone, or be hidden by a filter. */
  place: Place | undefined;
  /** The marked row: that of `place`, or with nothing open, the one that the keys have reached. */
  row: Row<T> | undefined;
  /** Whether there is a `place`. On a narrow screen its details cover the list. */
  opened: boolean;
  open: (key: string) => void;
  close: () => void;
}

const MOVES: Record<string, number> = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };
const NOWHERE = { id: undefined, gate: undefined, step: undefined };

const placeOf = ({ id, code, step }: Item): Place => (code === undefined ? { id, step } : { id, gate: code });
const sideBySide = (): boolean => matchMedia('(width >= 1120px)').matches;

export function useCursor<T extends Item>(rows: Row<T>[]): Cursor<T> {
  const { id, gate, step } = useAddress().query;
  const place = id === undefined ? undefined : { id, gate, step };
  const reached = useRef<string>(undefined);
  const [move, setMove] = useState<{ byKey: boolean }>();
  const isPlace = ({ item }: Row<T>): boolean => {
    const its = placeOf(item);
    return its.id === id && its.gate === gate && its.step === step;
  };
  // A step that is stuck for a new cause has a new row, after its old one.
  const row = place ? rows.findLast(isPlace) : rows.find(({ key }) => key === reached.current);
  if (place) reached.current = row?.key;

  function goTo(target: Row<T>, byKey: boolean): void {
    reached.current = target.key;
    if (place) replace({ ...NOWHERE, ...placeOf(target.item) });
    else if (!byKey || sideBySide()) push(placeOf(target.item));
    setMove({ byKey });
  }

  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const by = MOVES[event.key];
      const inFilter = event.target instanceof Element && event.target.matches('main input[type=search]');
      const toRows = inFilter && (event.key === 'ArrowDown' || event.key === 'Enter') && !event.isComposing;
      if (!toRows && (!by || !isShortcut(event))) return;
      if (!toRows && event.key.startsWith('Arrow') && !document.activeElement?.closest('.rows')) return;
      const target = row && !toRows ? (rows[rows.indexOf(row) + by!] ?? row) : rows[0];
      if (!target) return;
      event.preventDefault();
      goTo(target, true);
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
  useLayoutEffect(() => {
    if (!move) return;
    // Only one of the two can take the focus: on a narrow screen the other is hidden.
    for (const selector of ['.detail .back', '.row[aria-current=true] .row-main']) {
      // Scrolling after a click would put another row under the pointer.
      document.querySelector<HTMLElement>(selector)?.focus({ preventScroll: !move.byKey });
    }
  }, [move, place === undefined]);

  return {
    place,
    row,
    opened: place !== undefined,
    open(key) {
      const target = rows.find((each) => each.key === key);
      if (target) goTo(target, false);
    },
    close: () => pop(NOWHERE),
  };
}
