/** What this tab remembers across a reload. Where storage is blocked or full, it lasts as long as the page. */
export function tabMemory<T>(name: string, initial: T): { get: () => T; set: (value: T) => void } {
  const key = `takeback.${name}`;
  let value = initial;
  try {
    value = (JSON.parse(sessionStorage.getItem(key) ?? 'null') as T | null) ?? initial;
  } catch {
    // Storage is blocked.
  }
  return {
    get: () => value,
    set(next) {
      value = next;
      try {
        sessionStorage.setItem(key, JSON.stringify(next));
      } catch {
        // Storage is blocked or full.
      }
    },
  };
}
