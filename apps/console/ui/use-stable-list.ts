// A list with a stable order. A live update changes what a row says, and never where it is.
import { useEffect, useRef, useState } from 'preact/hooks';

export interface Row<T> {
  key: string;
  item: T;
  /** It has left the live list, and keeps its place until the list is tidied. */
  gone: boolean;
  /** It came after the list was laid out, and so stands at the end. */
  late: boolean;
}

interface StableList<T> {
  rows: Row<T>[];
  /** Changes whenever rows may have moved. */
  layout: string;
  tidy: () => void;
}

const IDLE = 60_000;

/** The rows are laid out anew when `view` changes, when the person asks, or when nobody has been there for a minute. */
export function useStableList<T>(items: T[], keyOf: (item: T) => string, view: string): StableList<T> {
  const [round, setRound] = useState(0);
  const layout = `${round} ${view}`;
  const shown = useRef({ layout, rows: new Map<string, Row<T>>() });
  if (shown.current.layout !== layout) shown.current = { layout, rows: new Map() };

  const { rows } = shown.current;
  const late = rows.size > 0;
  for (const row of rows.values()) row.gone = true;
  for (const item of items) {
    const key = keyOf(item);
    rows.set(key, { key, item, gone: false, late: rows.get(key)?.late ?? late });
  }

  const tidy = (): void => setRound((last) => last + 1);
  useEffect(() => {
    let active = Date.now();
    const leaving = new AbortController();
    for (const type of ['pointermove', 'pointerdown', 'keydown', 'wheel'])
      addEventListener(type, () => (active = Date.now()), { signal: leaving.signal, passive: true });
    const timer = setInterval(() => {
      const untidy = [...shown.current.rows.values()].some((row) => row.gone || row.late);
      if (untidy && Date.now() - active > IDLE && !document.querySelector('.rows:hover, dialog')) tidy();
    }, 5000);
    return () => {
      clearInterval(timer);
      leaving.abort();
    };
  }, []);

  return { rows: [...rows.values()], layout, tidy };
}

/** False for a moment after `place` changes, so that a click meant for what was there before decides nothing. */
export function useArmed(place: string): boolean {
  const [armed, setArmed] = useState<{ place: string }>();
  useEffect(() => {
    setArmed(undefined);
    const timer = setTimeout(() => setArmed({ place }), 500);
    return () => clearTimeout(timer);
  }, [place]);
  return armed?.place === place;
}
