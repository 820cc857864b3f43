import { realpathSync, statSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Config } from '../contract/config.js';
import { messageOf, TakebackError } from '../contract/errors.js';
import { CONFIG_NAMES, upwardFrom } from '../platform/project/home.js';
import { reserveConfigsIn, reserveModule } from '../platform/project/reserved.js';
import { oneLine } from '../contract/common/text.js';
import { readTextFile } from '../platform/project/text-file.js';
import { cacheDirectory } from '../platform/environment/cache.js';
import { checkNamedImports } from '../platform/project/check-named-imports.js';
import { findPackage, PACKAGE_ROOT, readManifest } from '../platform/environment/manifest.js';

/** The config file that `path` names, or the nearest one in or above that directory (by default the working one). */
export function findConfig(path = '.'): string | undefined {
  const kind = kindOf(path);
  if (kind !== 'directory') return kind && resolve(path);
  return upwardFrom(path)
    .flatMap((folder) => CONFIG_NAMES.map((name) => join(folder, name)))
    .find((file) => kindOf(file) === 'file');
}

/** Runs the config file and returns what it exports. Its tools are checked when a worker or a command uses them. */
export async function loadConfig(
  path?: string,
): Promise<{ config: Config; file: string; directory: string; exported: Record<string, unknown> }> {
  const file = findConfig(path);
  if (!file) {
    const where = resolve(path ?? '.');
    const problem = kindOf(where) ? `There is no takeback.config.ts in or above ${where}` : `${where} does not exist`;
    throw new TakebackError('invalid-config', `${problem}. Run \`takeback init\` to make a config, or give --config.`);
  }
  const directory = dirname(file);
  reserveModule(file);
  reserveConfigsIn(directory);
  const { createJiti } = await import('jiti');
  const filename = realpathSync(file);
  const jiti = createJiti(filename, {
    alias: findPackage('takeback', dirname(filename)) ? {} : ownExports(),
    // jiti's cache key leaves out plugins, so the folder's name changes when they do.
    fsCache: join(cacheDirectory(), 'configs-2'),
    transformOptions: { babel: { plugins: [checkNamedImports] } },
  });
  let config: unknown;
  let loaded: unknown;
  try {
    loaded = await jiti.evalModule(readTextFile(file), { filename, async: true, forceTranspile: true });
    config = await ((loaded as { default?: unknown } | null)?.default ?? loaded);
  } catch (cause) {
    const fault = { path: placeOf(cause) ?? file, message: describe(cause) };
    throw new TakebackError('invalid-config', `${file} could not be loaded. Nothing was run.`, {
      faults: [fault],
      cause,
    });
  }
  if (typeof config !== 'object' || !config || Array.isArray(config) || Object.keys(config).length === 0) {
    throw new TakebackError(
      'invalid-config',
      `${file} exports no config. End it with: export default defineConfig({ tools: [...] });`,
    );
  }
  return { config: config as Config, file, directory, exported: loaded as Record<string, unknown> };
}

function kindOf(path: string): 'file' | 'directory' | undefined {
  try {
    return statSync(path).isDirectory() ? 'directory' : 'file';
  } catch {
    return undefined;
  }
}

/** Under npx or a global install, the config's `import 'takeback'` gets the copy that is running. */
function ownExports(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(readManifest().exports).map(([subpath, entry]) => [
      posix.join('takeback', subpath),
      join(PACKAGE_ROOT, typeof entry === 'string' ? entry : entry.default),
    ]),
  );
}

/** The first `file:line` of the user's own code that the error names. Columns do not survive the transpiler. */
function placeOf(error: unknown): string | undefined {
  const { stack } = Object(error) as { stack?: unknown };
  const places = String(stack).matchAll(
    /(?:^\s*(?:at (?:async )?)?|\()((?:file:\/\/|\/|[A-Z]:[\\/])[^\n]*?):(\d+)(?::\d+)?\)?$/gm,
  );
  for (const [, place = '', line] of places) {
    const path = place.startsWith('file:') ? fileURLToPath(place) : resolve(place);
    if (!/[\\/]node_modules[\\/]/.test(path) && !path.startsWith(join(PACKAGE_ROOT, 'dist'))) return `${path}:${line}`;
  }
  return undefined;
}

function describe(error: unknown): string {
  const message = messageOf(error).replace(/\nRequire stack:[^]*/, '');
  return oneLine(message.startsWith('ParseError: ') ? (message.slice(12).split('\n')[0] ?? '') : message).trim();
}
