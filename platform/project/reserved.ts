// The paths that decide what an agent may do, or that its undo needs. Every file toolkit of this process refuses them.
import { readlinkSync } from 'node:fs';
import { dirname, join, parse, resolve, sep } from 'node:path';
import { importsOf } from './imports.js';
import { CONFIG_NAMES, upwardFrom } from './home.js';

/** A `file` or a `folder` can be neither read nor changed. `packages` can be read. */
export type ReservedKind = 'file' | 'folder' | 'packages';

interface Registry {
  given: Set<string>;
  /** Modules whose imports have not been read yet. That waits until a toolkit asks. */
  unread: string[];
  /** These two are keyed by `folded` paths. */
  paths: Map<string, { path: string; kind: ReservedKind }>;
  holders: Map<string, string>;
}

// A config may import another copy of takeback than the one that runs it.
const shared = globalThis as { [key: symbol]: Registry | undefined };
const registry: Registry = (shared[Symbol.for('takeback.reserved.1')] ??= {
  given: new Set(),
  unread: [],
  paths: new Map(),
  holders: new Map(),
});

const MAX_LINKS = 40;

/** Equal for the spellings that some file system takes for the same name. */
export const folded = (path: string): string =>
  path
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[. ]+(?=[\\/]|$)/g, '');

function linkAt(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** The path as it reads at each link on the way, and at the end. Replacing any of those links would redirect it. */
function spellingsOf(path: string, links = 0): string[] {
  let reached = parse(path).root;
  const names = path.slice(reached.length).split(sep);
  for (const [index, name] of names.entries()) {
    const target = links < MAX_LINKS ? linkAt(join(reached, name)) : undefined;
    if (target !== undefined)
      return [path, ...spellingsOf(resolve(reached, target, ...names.slice(index + 1)), links + 1)];
    reached = join(reached, name);
  }
  return [path];
}

function isNew(entry: string): boolean {
  return !registry.given.has(entry) && Boolean(registry.given.add(entry));
}

/** The path need not exist. */
export function reserve(kind: ReservedKind, given: string): void {
  if (!isNew(`${kind} ${resolve(given)}`)) return;
  for (const path of spellingsOf(resolve(given))) {
    if (kind !== 'packages' || !registry.paths.has(folded(path))) registry.paths.set(folded(path), { path, kind });
    for (const above of upwardFrom(dirname(path)))
      if (!registry.holders.has(folded(above))) registry.holders.set(folded(above), path);
  }
}

/** The module, and all that it imports. */
export function reserveModule(file: string): void {
  if (isNew(`module ${resolve(file)}`)) registry.unread.push(resolve(file));
}

/** Every config that a command would load from this folder, also one that is not there yet. */
export function reserveConfigsIn(directory: string): void {
  for (const name of CONFIG_NAMES) reserveModule(join(directory, name));
}

export function reservedPaths(): Pick<Registry, 'paths' | 'holders'> {
  if (registry.unread.length === 0) return registry;
  const { files, packages } = importsOf(registry.unread.splice(0));
  for (const file of files) reserve('file', file);
  for (const folder of packages) reserve('packages', folder);
  return registry;
}
