const KiB = 1024;
const MiB = 1024 * KiB;

/** Each limit keeps a saga clear of one of Temporal's: 2 MiB a payload, 50 MiB a history. */
export const LIMITS = {
  /** A plan, as JSON. */
  planBytes: 128 * MiB,
  /** A plan that travels through Temporal, from a client with no blob store. */
  inlinePlanBytes: MiB,
  /** The strings, numbers, lists and objects in a plan. */
  planValues: 1_000_000,
  /** A plan's file, which may be UTF-16, indented or wrapped in prose. */
  planFileBytes: 128 * MiB,
  steps: 2000,
  /** The steps of one `parallel` group. */
  groupSteps: 50,
  /** Consecutive reads of a plan. Nobody asked for them to run together, so they stay well below a group's limit. */
  readsAtOnce: 25,
  /** Nesting of arrays and objects in a plan. */
  depth: 64,
  /** A saga's or step's id, a tool's name, and the name of an agent or a person. */
  nameLength: 200,
  /** A goal or a reason. */
  textLength: 2000,
  /** One step's arguments, result or snapshot. */
  wholeValueBytes: 64 * MiB,
  /** A value that travels through Temporal: from a client with no blob store, or in a command. */
  valueBytes: 256 * KiB,
  /** A larger value is stored as a blob, and the ledger holds a reference. */
  ledgerValueBytes: 16 * KiB,
  contextBytes: 16 * KiB,
  /** All the arguments, results and snapshots of one saga, as its ledger holds them. */
  ledgerBytes: 12 * MiB,
  resources: 100,
  undoDepth: 1000,
  retryAttempts: 1000,
} as const;

export function formatBytes(bytes: number): string {
  const [size, unit] = bytes >= MiB ? [bytes / MiB, 'MiB'] : bytes >= KiB ? [bytes / KiB, 'KiB'] : [bytes, 'bytes'];
  return `${Number(size.toFixed(1))} ${unit}`;
}

/** Temporal holds back an 11th Update while ten are open, so a few places stay free for those that answer at once. */
export const MAX_OPEN_UPDATES = 6;
