const KiB = 1024;
const MiB = 1024 * KiB;

/** Each limit keeps a saga clear of one of Temporal's: 2 MiB a payload, 50 MiB a history. */
export const LIMITS = {
  /** A plan, as JSON. */
  planBytes: MiB,
  /** A plan's file, which may be UTF-16, indented or wrapped in prose. */
  planFileBytes: 8 * MiB,
  steps: 2000,
  /** Nesting of arrays and objects in a plan. */
  depth: 64,
  /** A saga's or step's id, a tool's name, and the name of an agent or a person. */
  nameLength: 200,
  /** A goal or a reason. */
  textLength: 2000,
  /** One step's arguments, result or snapshot. */
  valueBytes: 256 * KiB,
  previewBytes: 64 * KiB,
  contextBytes: 16 * KiB,
  /** All the arguments, results and snapshots of one saga. */
  ledgerBytes: 12 * MiB,
  resources: 100,
  retryAttempts: 1000,
} as const;

export function formatBytes(bytes: number): string {
  const [size, unit] = bytes >= MiB ? [bytes / MiB, 'MiB'] : bytes >= KiB ? [bytes / KiB, 'KiB'] : [bytes, 'bytes'];
  return `${Number(size.toFixed(1))} ${unit}`;
}
