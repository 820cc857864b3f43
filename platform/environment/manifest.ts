import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { upwardFrom } from '../project/home.js';

const ancestors = upwardFrom(dirname(fileURLToPath(import.meta.url)));

/** Where this copy of takeback is installed. */
export const PACKAGE_ROOT = ancestors.find((folder) => existsSync(join(folder, 'package.json'))) ?? '.';

interface Manifest {
  version: string;
  dependencies: Record<string, string>;
  exports: Record<string, string | { default: string }>;
}

export function readManifest(folder = PACKAGE_ROOT): Manifest {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as Manifest;
}

/** The folder of the package `name`, as Node finds it from `directory`. */
export function findPackage(name: string, directory: string): string | undefined {
  return upwardFrom(directory)
    .map((folder) => join(folder, 'node_modules', name))
    .find((folder) => existsSync(join(folder, 'package.json')));
}
