// An incident copy: each line holds its number, the hash of the line before, a record, and the hash of all that.
import { createHash } from 'node:crypto';
import { jsonLine } from './lines.js';

export const INCIDENT_FORMAT = 1;
export const NO_HASH = '0'.repeat(64);

export interface ChainLink {
  n: number;
  prev: string;
  record: Record<string, unknown>;
  hash: string;
}

const TAIL = /^,"hash":"([0-9a-f]{64})"\}$/;
const TAIL_LENGTH = ',"hash":""}'.length + 64;

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

export class Chain {
  #count = 0;
  /** The hash of the last line, which stands for every line. */
  head = NO_HASH;

  add(record: object): string {
    const body = jsonLine({ n: ++this.#count, prev: this.head, record }).slice(0, -1);
    this.head = sha256(body);
    return `${body},"hash":"${this.head}"}`;
  }
}

export const reachesItsHash = (line: string): boolean => /,"hash":"[0-9a-f]{64}"\}/.test(line.slice(-2 * TAIL_LENGTH));

/** The line, if it is as it was hashed. The hash is of the text, so no two readers can differ on what it covers. */
export function readLink(line: string): ChainLink | undefined {
  if (TAIL.exec(line.slice(-TAIL_LENGTH))?.[1] !== sha256(line.slice(0, -TAIL_LENGTH))) return undefined;
  try {
    const link = JSON.parse(line) as ChainLink;
    return Number.isInteger(link.n) && typeof link.record.type === 'string' ? link : undefined;
  } catch {
    return undefined;
  }
}
