// A run's history, kept so that it can be read again from its start, as a server's can.
import { LedgerReader } from '../../workflows/machine/index.js';

const WRITES = ['checked', 'loaded', 'scheduled', 'completed', 'persisted', 'replied', 'finished'] as const;
type Writes = Pick<LedgerReader, (typeof WRITES)[number]>;

export type History = Writes &
  Pick<LedgerReader, 'ledger' | 'hasWritten'> & {
    /** Each write so far, as a function that repeats it for another reader. */
    readonly entries: readonly ((reader: LedgerReader) => void)[];
  };

export function emptyHistory(): History {
  const present = new LedgerReader();
  const entries: ((reader: LedgerReader) => void)[] = [];
  const writes = WRITES.map((name) => [
    name,
    (...args: unknown[]): void => {
      const entry = (reader: LedgerReader): void => void Reflect.apply(reader[name].bind(reader), undefined, args);
      entries.push(entry);
      entry(present);
    },
  ]);
  return {
    ...(Object.fromEntries(writes) as Writes),
    entries,
    get ledger() {
      return present.ledger;
    },
    get hasWritten() {
      return present.hasWritten;
    },
  };
}
