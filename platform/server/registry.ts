// Which project's embedded server is on a port. With it, a process of the same account that has only the address finds the key.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheDirectory } from '../environment/cache.js';

const fileOf = (port: number): string => join(cacheDirectory(), 'servers', `${port}`);

/** The cache may be read-only. The project's own folder still leads to the key. */
function ifPossible<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}

export function registerServer(port: number, home: string): void {
  ifPossible(() => {
    mkdirSync(dirname(fileOf(port)), { recursive: true, mode: 0o700 });
    writeFileSync(fileOf(port), home);
  });
}

export function forgetServer(port: number): void {
  ifPossible(() => rmSync(fileOf(port)));
}

/** It may be stale, so check it against that folder's owner file. */
export const registeredHome = (port: number): string | undefined =>
  ifPossible(() => readFileSync(fileOf(port), 'utf8'));
