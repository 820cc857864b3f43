import { randomUUID } from 'node:crypto';
import { renameSync, rmSync, linkSync, writeFileSync } from 'node:fs';
import { ownerFile, homeIdentity, readOwner, type ServerOwner } from './lease.js';

export interface OwnerFile {
  update(fields: Partial<ServerOwner>): void;
}

/**
 * Becomes the supervisor after the one of `generation`, which the caller has seen to be gone. Of all who try, the one
 * that creates the next file wins. No lock expires, so a supervisor that is slow or asleep is never replaced.
 */
export function becomeOwner(
  home: string,
  generation: number,
  fields: Omit<ServerOwner, 'home'>,
): OwnerFile | undefined {
  let owner: ServerOwner = { ...fields, home: homeIdentity(home) };
  const file = ownerFile(home, generation + 1);
  const write = (publish: (from: string, to: string) => void): void => {
    const draft = `${file}.${randomUUID()}`;
    writeFileSync(draft, JSON.stringify(owner));
    try {
      publish(draft, file);
    } finally {
      rmSync(draft, { force: true });
    }
  };
  try {
    write(linkSync);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return undefined;
    throw error;
  }
  // The name was also free if its owner has come and gone, and a later one has deleted its file.
  if (readOwner(home).generation !== generation + 1) {
    rmSync(file, { force: true });
    return undefined;
  }
  rmSync(ownerFile(home, generation), { force: true });
  return {
    update(changes) {
      owner = { ...owner, ...changes };
      write(renameSync);
    },
  };
}
