import { EMPTY_VIEW, type LockLog, type LockStore, type LockView } from '../platform/locks/store.js';
import { applyChange } from '../platform/locks/table.js';

/** The server's side of the locks, in memory. Give all workers the same one. `now` is the server's clock. */
export function memoryLockStore(now: () => number): LockStore {
  const logs = new Map<string, LockLog>();
  const named = new Map<string, { id: string; holder: string; until: number }>();
  let holds = 0;
  return {
    log(name) {
      const log = logs.get(name) ?? memoryLog(now);
      logs.set(name, log);
      return log;
    },
    takeNamed(resource, { holder, lease }) {
      if ((named.get(resource)?.until ?? -Infinity) > now()) return Promise.resolve(undefined);
      const id = String(++holds);
      named.set(resource, { id, holder, until: now() + lease });
      return Promise.resolve(id);
    },
    releaseNamed(resource, holder, holdId) {
      const hold = named.get(resource);
      if (hold?.holder === holder && (holdId ?? hold.id) === hold.id) named.delete(resource);
      return Promise.resolve();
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
