import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, open, rename, rm } from 'node:fs/promises';
import { TakebackError } from '../../../contract/errors.js';

function taken(file: string): TakebackError {
  return new TakebackError('usage', `${file} exists, and an export never replaces a file. Give another name.`);
}

/** The file appears under its name only once all of it is on disk. Only its owner can read it. */
export async function writeWhole(file: string, lines: AsyncIterable<string>, signal?: AbortSignal): Promise<void> {
  if (typeof file !== 'string' || file === '') throw new TakebackError('usage', "Give a file's name for the export.");
  if (existsSync(file)) throw taken(file);
  const partial = `${file}.${randomBytes(4).toString('hex')}.partial`;
  const handle = await open(partial, 'wx', 0o600).catch((cause: NodeJS.ErrnoException) => {
    const problem = `${file} cannot be written (${cause.code}). Check that its folder exists, and is yours to write.`;
    throw new TakebackError('usage', problem, { cause });
  });
  try {
    try {
      for await (const line of lines) {
        signal?.throwIfAborted();
        await handle.appendFile(`${line}\n`);
      }
      await handle.sync();
    } finally {
      await handle.close();
    }
    // Unlike a rename, a link fails if the name was taken meanwhile. Not every file system has links.
    await link(partial, file).catch(() => (existsSync(file) ? Promise.reject(taken(file)) : rename(partial, file)));
  } finally {
    await rm(partial, { force: true });
  }
}
