import { useEffect, useState } from 'preact/hooks';
import type { Problem } from '../views.js';
import { changes, problemOf, read } from './api.js';

export interface Live<T> {
  /** The last answer. It stays while there is a problem. */
  data?: T;
  problem?: Problem;
}

/** Reads `path` now, after each decision, and every so often while the page is in view. */
export function useLive<T>(path: string, every = 2000): Live<T> {
  const [state, setState] = useState<Live<T> & { path?: string; text?: string }>({});

  useEffect(() => {
    let timer: number | undefined;
    let latest = 0;
    async function load(): Promise<void> {
      clearTimeout(timer);
      const turn = ++latest;
      const answer = await read(path).catch(problemOf);
      if (turn !== latest) return;
      setState((old) => {
        const same = old.path === path ? old : { path };
        if (typeof answer !== 'string') return { ...same, problem: answer };
        return same.text === answer && !same.problem ? old : { path, text: answer, data: JSON.parse(answer) as T };
      });
      timer = window.setTimeout(reload, document.hidden ? 30_000 : every);
    }
    const reload = (): void => void load();
    const leaving = new AbortController();
    changes.addEventListener('change', reload, { signal: leaving.signal });
    document.addEventListener('visibilitychange', reload, { signal: leaving.signal });
    reload();
    return () => {
      latest++;
      clearTimeout(timer);
      leaving.abort();
    };
  }, [path, every]);

  // An answer for another path must never show under this one's heading.
  return state.path === path ? state : {};
}
