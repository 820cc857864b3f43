// Anyone on the machine can terminate a switch's workflow. So on a private embedded server, a file holds each switch too.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../contract/common/hash.js';
import { type Disabled, switchId } from '../../contract/protocol/switches.js';

const folderIn = (home: string): string => join(home, 'switches');
const fileOf = (home: string, id: string): string => join(folderIn(home), `${sha256(id)}.json`);

function read(file: string): Disabled | undefined {
  try {
    return JSON.parse(readFileSync(file, 'utf8')) as Disabled;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

export const heldSwitch = (home: string, id: string): Disabled | undefined => read(fileOf(home, id));

export function heldSwitches(home: string): Disabled[] {
  const names = existsSync(folderIn(home)) ? readdirSync(folderIn(home)) : [];
  return names.flatMap((name) => (name.endsWith('.json') && read(join(folderIn(home), name))) || []);
}

/** A switch that is already held keeps its first name and reason. */
export function holdSwitch(home: string, off: Disabled): void {
  const file = fileOf(home, switchId(off));
  if (existsSync(file)) return;
  mkdirSync(folderIn(home), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.${process.pid}`, JSON.stringify(off), { mode: 0o600, flush: true });
  renameSync(`${file}.${process.pid}`, file);
}

export function releaseSwitch(home: string, id: string): void {
  rmSync(fileOf(home, id), { force: true });
}
