import { EMPTY_VIEW, type LockLog, type LockStore, type LockView } from '../platform/locks/store.js';
import { applyChange } from '../platform/locks/table.js';

/** The server's side of the locks, in memory. Give all workers the same one. `now` is the server's clock. */
export function memoryLockStore(now: () => number): LockStore {
  const logs = new Map<string, LockLog>();
  return {
    log(name) {
      const log = logs.get(name) ?? memoryLog(now);
      logs.set(name, log);
      return log;
    },
  };
}

function memoryLog(now: () => number): LockLog {
  let latest = EMPTY_VIEW;
  let length = 0;
  const readers: ((view: LockView) => void)[] = [];
  return {
    append(change) {
      const wasEmpty = latest.table.length === 0;
      latest = { table: applyChange(latest.table, change, now()), now: now(), cursor: ++length };
      for (const wake of readers.splice(0)) wake(latest);
      return Promise.resolve(wasEmpty ? 'first' : 'added');
    },
    read: ({ cursor }) =>
      cursor === latest.cursor ? new Promise((resolve) => readers.push(resolve)) : Promise.resolve(latest),
  };
}
