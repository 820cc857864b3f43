import { randomUUID } from 'node:crypto';
import { renameSync, rmSync, linkSync, writeFileSync } from 'node:fs';
import { claimFile, homeIdentity, readClaim, type Claim } from './lease.js';

export interface HeldClaim {
  update(fields: Partial<Claim>): void;
}

/**
 * Becomes the supervisor after the one of `generation`, which the caller has seen to be gone. Of all who try, the one
 * that creates the next file wins. No lock expires, so a supervisor that is slow or asleep is never replaced.
 */
export function claimHome(home: string, generation: number, fields: Omit<Claim, 'home'>): HeldClaim | undefined {
  let claim: Claim = { ...fields, home: homeIdentity(home) };
  const file = claimFile(home, generation + 1);
  const write = (publish: (from: string, to: string) => void): void => {
    const draft = `${file}.${randomUUID()}`;
    writeFileSync(draft, JSON.stringify(claim));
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
  if (readClaim(home).generation !== generation + 1) {
    rmSync(file, { force: true });
    return undefined;
  }
  rmSync(claimFile(home, generation), { force: true });
  return {
    update(changes) {
      claim = { ...claim, ...changes };
      write(renameSync);
    },
  };
}
