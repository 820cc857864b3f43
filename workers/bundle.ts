// The workflow code as one script. A file's name is a hash of what it was made from, so a stale one is never found.
import { createHash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Logger } from 'pino';
import { cacheDirectory } from '../platform/environment/cache.js';
import { encryptsHere, FAILURE_CONVERTER } from '../platform/codec/codec.js';
import { sha256 } from '../contract/common/hash.js';
import { findPackage, PACKAGE_ROOT, readManifest } from '../platform/environment/manifest.js';
import { sdkLogger } from './runtime.js';

const DIST = join(PACKAGE_ROOT, 'dist');
const KEPT_BUNDLES = 12;

const bundles = new Map<boolean, Promise<string>>();

/** The bundled workflow code: from this process, else the package, else the cache, else webpack, which takes seconds. */
export function workflowBundle(logger: Logger, encrypted = encryptsHere()): Promise<string> {
  const bundle =
    bundles.get(encrypted) ??
    readWhole(shippedFile(encrypted))
      .then((code) => code ?? cachedBundle(logger, encrypted))
      .catch((error: unknown) => {
        bundles.delete(encrypted);
        throw error;
      });
  bundles.set(encrypted, bundle);
  return bundle;
}

/** Where the build puts a bundle. It has its own copy of each library, and only the SDK must match the installed one. */
export function shippedFile(encrypted: boolean): string {
  return join(DIST, 'bundles', fileName(['@temporalio/worker'], encrypted));
}

/** A bundle of the libraries that are installed now. */
export async function cachedBundle(logger: Logger, encrypted: boolean): Promise<string> {
  const file = join(cacheDirectory(), 'bundles', fileName(Object.keys(readManifest().dependencies), encrypted));
  const cached = await readWhole(file);
  if (cached) return cached;

  const { bundleWorkflowCode } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(DIST, 'workflows', 'index.js'),
    payloadConverterPath: join(DIST, 'workflows', 'payloads.js'),
    failureConverterPath: encrypted ? FAILURE_CONVERTER : undefined,
    preloadModules: [join(DIST, 'workflows', 'shared.js')],
    logger: sdkLogger(() => logger),
    webpackConfigHook: (config) => ({
      ...config,
      // The map gives stack traces their files and lines. The text of the sources would only take memory.
      devtool: 'inline-nosources-source-map',
      // No path of the machine that builds it.
      context: PACKAGE_ROOT,
      output: { ...config.output, devtoolModuleFilenameTemplate: sourceName },
    }),
  });
  await writeWhole(file, code)
    .then(() => dropOldest(dirname(file)))
    .catch((err: unknown) => logger.debug({ err }, 'The workflow bundle was not cached'));
  return code;
}

/** webpack names a module that it left out by a full path. */
const sourceName = ({ resourcePath }: { resourcePath: string }): string => resourcePath.replace(/\|.*/, '');

/** Covers all of our code that a bundle can hold, this recipe, and the installed version of each of `packages`. */
function fileName(packages: string[], encrypted: boolean): string {
  const hash = createHash('sha256');
  for (const name of packages) {
    const folder = findPackage(name, PACKAGE_ROOT);
    hash.update(`${name}@${folder && readManifest(folder).version}\0`);
  }
  for (const folder of ['workflows', 'contract']) {
    const names = readdirSync(join(DIST, folder), { recursive: true, encoding: 'utf8' });
    const scripts = names.filter((name) => /\.c?js$/.test(name)).map((name) => name.replaceAll('\\', '/'));
    for (const name of scripts.sort()) hash.update(`${name}\0${readFileSync(join(DIST, folder, name), 'utf8')}\0`);
  }
  for (const file of [FAILURE_CONVERTER, fileURLToPath(import.meta.url)]) hash.update(readFileSync(file));
  return `${hash.digest('hex').slice(0, 32)}${encrypted ? '-encrypted' : ''}.js`;
}

const checksumLine = (code: string): string => `// ${sha256(code)}\n`;

/** `undefined` for a file that is missing or damaged. */
async function readWhole(file: string): Promise<string | undefined> {
  const text = await readFile(file, 'utf8').catch(() => '');
  const code = text.slice(text.indexOf('\n') + 1);
  return text.startsWith(checksumLine(code)) ? code : undefined;
}

export async function writeWhole(file: string, code: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomUUID()}`;
  await writeFile(draft, checksumLine(code) + code);
  await rename(draft, file);
}

async function dropOldest(folder: string): Promise<void> {
  const paths = (await readdir(folder)).map((name) => join(folder, name));
  const dated = await Promise.all(paths.map(async (path) => ({ path, at: (await stat(path)).mtimeMs })));
  for (const { path } of dated.sort((a, b) => b.at - a.at).slice(KEPT_BUNDLES)) await rm(path, { force: true });
}
