// The state of a folder's databases: for each, a hash of its content, and a copy in the blob store.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { BlobRef, Blobs } from '../../../contract/blobs.js';
import { messageOf, Refused, Unavailable } from '../../../contract/errors.js';
import { withScratchFolder } from '../../shared/scratch.js';
import { displayPath } from '../../shared/tree/entry.js';
import { statsAt } from '../../shared/tree/root.js';
import type { Folder } from './folder.js';
import { backUp, digestOf, isDatabase, versionOf } from './sqlite.js';

export type DatabaseState = {
  digest: string;
  mode: number;
  /** The file is empty, or a call has written something else over it. */
  plain?: true;
  copy?: BlobRef;
};

/** By path. A database that is not listed does not exist. */
export type DatabaseStates = Record<string, DatabaseState>;

export interface Reading {
  blobs: Blobs;
  signal?: AbortSignal;
}

export const stateAt = (states: DatabaseStates, path: string): DatabaseState | undefined =>
  Object.hasOwn(states, path) ? states[path] : undefined;

export const sameState = (a?: DatabaseState, b?: DatabaseState): boolean =>
  a?.digest === b?.digest && a?.mode === b?.mode;

export function differences(a: DatabaseStates, b: DatabaseStates): string[] {
  return Object.keys({ ...a, ...b }).filter((path) => !sameState(stateAt(a, path), stateAt(b, path)));
}

/** A file that changed within this time could change again and keep its times, on the coarsest file systems. */
const CLOCK_TICK = 2500;

async function hashOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const piece of createReadStream(file) as AsyncIterable<Buffer>) hash.update(piece);
  return hash.digest('hex');
}

function isStampReliable(file: string): boolean {
  return [file, `${file}-wal`].every((each) => {
    const stats = statsAt(each);
    return !stats?.size || Date.now() - Number(stats.mtimeMs) > CLOCK_TICK;
  });
}

export class Databases {
  /** The last reading of each. It holds for as long as the file has that `version`, or a copy has those `bytes`. */
  readonly #last = new Map<string, { version?: string; bytes: string; state: DatabaseState }>();

  constructor(private readonly folder: Folder) {}

  async readAll(paths: Iterable<string>, context: Reading, store: boolean): Promise<DatabaseStates> {
    const found: [string, DatabaseState][] = [];
    for (const path of [...paths].sort()) {
      const state = await this.read(path, context, store);
      if (state) found.push([path, state]);
    }
    return Object.fromEntries(found);
  }

  /** With `store`, it resolves once the copy is durable. */
  async read(path: string, context: Reading, store: boolean): Promise<DatabaseState | undefined> {
    const file = this.folder.at(path);
    const stats = statsAt(file);
    if (!stats?.isFile()) return undefined;
    const last = this.#last.get(path);
    if (last?.version === versionOf(file)) {
      const { copy, ...state } = last.state;
      if (!store) return state;
      if (copy && (await context.blobs.keep([copy])).length === 0) return last.state;
    }
    return withScratchFolder(async (scratch) => {
      const copy = join(scratch, 'copy');
      const version = isStampReliable(file) ? versionOf(file) : undefined;
      const plain = await this.#copy(path, copy, context);
      const bytes = await hashOf(copy);
      // A table that needs the application's own collation cannot be read here. Its bytes are a stricter test.
      const digest =
        last?.bytes === bytes ? last.state.digest : plain ? bytes : await digestOf(copy).catch(() => bytes);
      const state: DatabaseState = { digest, mode: Number(stats.mode) & 0o7777, ...(plain && { plain }) };
      if (store) state.copy = await context.blobs.put(createReadStream(copy));
      this.#last.set(path, { version, bytes, state });
      return state;
    });
  }

  /** Resolves to true if the file was not a database. */
  async #copy(path: string, to: string, { signal }: Reading): Promise<boolean> {
    const file = this.folder.at(path);
    try {
      const plain = !(await isDatabase(file));
      await (plain ? copyFile(file, to) : backUp(file, to, () => signal?.throwIfAborted()));
      return plain;
    } catch (error) {
      const problem = `the database ${displayPath(path)} cannot be copied: ${messageOf(error)}`;
      if (error instanceof Unavailable) throw new Unavailable(problem);
      throw new Refused(
        error instanceof Refused ? problem : `${problem}. If no call changes it, --ignore leaves it out`,
      );
    }
  }
}
