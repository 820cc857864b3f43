export interface StoredSetting {
  get(): string | undefined;
  set(value: string | undefined): void;
}

/** A value that this browser remembers. Where storage is blocked, it lasts as long as the page. */
export function storedSetting(name: string): StoredSetting {
  const key = `takeback.${name}`;
  let inMemory: string | undefined;
  return {
    get() {
      try {
        return localStorage.getItem(key) ?? inMemory;
      } catch {
        return inMemory;
      }
    },
    set(value) {
      try {
        if (value === undefined) localStorage.removeItem(key);
        else localStorage.setItem(key, value);
      } catch {
        inMemory = value;
      }
    },
  };
}
