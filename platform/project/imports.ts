// The files that a module imports, found by reading its source. It runs nothing, and may find too many.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { upwardFrom } from './home.js';

export interface Imports {
  /** Each module, and each name under which a new file could be loaded in its place. */
  files: Set<string>;
  /** The folders that packages are loaded from. */
  packages: Set<string>;
}

const SPECIFIER = /\b(?:from|import|(?:import|require)\s*\()\s*(['"`])([^'"`\n]+)\1/g;
const EXTENSIONS = ['.js', '.mjs', '.cjs', '.jsx', '.ts', '.mts', '.cts', '.tsx', '.json'];
/** The folder of takeback's own code. */
const OWN = fileURLToPath(new URL('../..', import.meta.url));

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** What a loader may take the path to mean. TypeScript's `./rules.js` can be rules.ts. */
function candidatesFor(path: string): string[] {
  if (EXTENSIONS.some((extension) => path.endsWith(extension)))
    return [path, path.replace(/\.([cm]?)js(x?)$/, '.$1ts$2')];
  const completed = EXTENSIONS.flatMap((extension) => [path + extension, join(path, `index${extension}`)]);
  return isFile(path) ? [path] : completed;
}

/** The `#name` imports of the nearest package.json: that file, and every path that it maps them to. */
function mappedFrom(folder: string): string[] {
  const manifest = upwardFrom(folder)
    .map((each) => join(each, 'package.json'))
    .find(isFile);
  if (!manifest) return [];
  const { imports = {} } = JSON.parse(readFileSync(manifest, 'utf8')) as { imports?: unknown };
  const targets = [...JSON.stringify(imports).matchAll(/"(\.\/[^"*]+)/g)];
  return [manifest, ...targets.map(([, target = '']) => resolve(dirname(manifest), target))];
}

function addPackage(specifier: string, importer: string, { packages }: Imports): void {
  const name = /^(@[^/]+\/)?[^/]+/.exec(specifier)?.[0] ?? '';
  for (const folder of upwardFrom(dirname(importer)).map((each) => join(each, 'node_modules'))) {
    packages.add(folder);
    if (!existsSync(join(folder, name))) continue;
    // A linked package lives elsewhere. One that holds its importer is the project itself.
    const real = realpathSync(join(folder, name));
    if (!importer.startsWith(real + sep)) packages.add(real);
    return;
  }
}

function namedBy(specifier: string, importer: string, found: Imports): string[] {
  const folder = dirname(importer);
  if (specifier.startsWith('file:')) return candidatesFor(fileURLToPath(specifier));
  if (specifier.startsWith('.') || isAbsolute(specifier)) return candidatesFor(resolve(folder, specifier));
  if (specifier.startsWith('#')) return mappedFrom(folder);
  if (/^[@\w][^:\s]*$/.test(specifier)) addPackage(specifier, importer, found);
  return [];
}

/** `entries` and all that they import. It does not look inside packages. */
export function importsOf(entries: string[]): Imports {
  const found: Imports = { files: new Set(entries), packages: new Set([OWN]) };
  for (const file of found.files) {
    const real = isFile(file) ? realpathSync(file) : undefined;
    const home = real?.startsWith(OWN) ? OWN : /^.*[\\/]node_modules(?=[\\/])/.exec(real ?? file)?.[0];
    if (home) {
      found.packages.add(home);
      found.files.delete(file);
    }
    if (home || !real || real.endsWith('.json')) continue;
    for (const [, , specifier = ''] of unlessUnreadable(() => [...readFileSync(real, 'utf8').matchAll(SPECIFIER)]))
      for (const path of unlessUnreadable(() => namedBy(specifier, real, found))) found.files.add(path);
  }
  return found;
}

/** What cannot be read or resolved here cannot be imported either. */
function unlessUnreadable<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}
