import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { cacheDirectory } from '../platform/environment/cache.js';
import { encryptsHere, FAILURE_CONVERTER } from '../platform/codec/codec.js';
import { sha256 } from '../contract/common/hash.js';
import { findPackage, PACKAGE_ROOT, readManifest } from '../platform/environment/manifest.js';
import { sdkLogger } from './runtime.js';

const DIST = join(PACKAGE_ROOT, 'dist');
const KEPT_BUNDLES = 12;

const bundles = new Map<boolean, Promise<string>>();

/** The bundled workflow code: from this process, else the cache, else webpack, which takes seconds. */
export function workflowBundle(logger: Logger, encrypted = encryptsHere()): Promise<string> {
  const bundle =
    bundles.get(encrypted) ??
    loadBundle(logger, encrypted).catch((error: unknown) => {
      bundles.delete(encrypted);
      throw error;
    });
  bundles.set(encrypted, bundle);
  return bundle;
}

async function loadBundle(logger: Logger, encrypted: boolean): Promise<string> {
  const folder = join(cacheDirectory(), 'bundles');
  const file = join(folder, `${await sourceHash()}${encrypted ? '-encrypted' : ''}.js`);
  const cached = await readFile(file, 'utf8').catch(() => '');
  const body = cached.slice(cached.indexOf('\n') + 1);
  if (cached.startsWith(checksumLine(body))) return body;

  const { bundleWorkflowCode } = await import('@temporalio/worker');
  const workflowsPath = join(DIST, 'workflows', 'index.js');
  const payloadConverterPath = join(DIST, 'workflows', 'payloads.js');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    payloadConverterPath,
    failureConverterPath: encrypted ? FAILURE_CONVERTER : undefined,
    logger: sdkLogger(() => logger),
  });
  await store(folder, file, code).catch((err: unknown) => logger.debug({ err }, 'The workflow bundle was not cached'));
  return code;
}

function checksumLine(code: string): string {
  return `// ${sha256(code)}\n`;
}

/** Covers all that a bundle can hold: our code, and the installed version of each dependency, the SDK among them. */
async function sourceHash(): Promise<string> {
  const hash = createHash('sha256');
  for (const name of Object.keys(readManifest().dependencies)) {
    const folder = findPackage(name, PACKAGE_ROOT);
    hash.update(`${name}@${folder && readManifest(folder).version}\0`);
  }
  for (const folder of ['workflows', 'contract']) {
    const names = (await readdir(join(DIST, folder), { recursive: true })).filter((name) => /\.c?js$/.test(name));
    for (const name of names.sort()) hash.update(`${name}\0${await readFile(join(DIST, folder, name), 'utf8')}\0`);
  }
  return hash
    .update(await readFile(FAILURE_CONVERTER))
    .digest('hex')
    .slice(0, 32);
}

async function store(folder: string, file: string, code: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomUUID()}`;
  await writeFile(draft, checksumLine(code) + code);
  await rename(draft, file);

  const paths = (await readdir(folder)).map((name) => join(folder, name));
  const dated = await Promise.all(paths.map(async (path) => ({ path, at: (await stat(path)).mtimeMs })));
  for (const { path } of dated.sort((a, b) => b.at - a.at).slice(KEPT_BUNDLES)) await rm(path, { force: true });
}
