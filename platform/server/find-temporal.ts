import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { clip, oneLine } from '../../contract/common/text.js';
import { cacheDirectory } from '../environment/cache.js';
import { PACKAGE_ROOT } from '../environment/manifest.js';

interface TemporalBinary {
  path: string;
  source: 'setting' | 'path' | 'cache' | 'download' | 'conda';
}

interface FindOptions {
  /** `false` only looks, and throws `no-server` if the CLI is not on this machine yet. */
  install?: boolean;
  /** Fetches the CLI into an empty folder and returns its path. The default is the Temporal SDK's own download. */
  download?: (folder: string) => Promise<string>;
}

const run = promisify(execFile);
const EXECUTABLE = process.platform === 'win32' ? 'temporal.exe' : 'temporal';
const INSTALL_TIMEOUT = 600_000;
const HOW_TO_INSTALL =
  'Install it (`brew install temporal`, or see https://docs.temporal.io/cli#install) and put it on PATH or name it ' +
  'in TAKEBACK_TEMPORAL_CLI. Or set TEMPORAL_ADDRESS to use a server that is already running.';

/** The Temporal CLI: from the setting, PATH or the cache, or else installed into the cache. */
export async function findTemporal(options: FindOptions = {}): Promise<TemporalBinary> {
  const setting = process.env.TAKEBACK_TEMPORAL_CLI;
  if (setting) {
    const path = await which(setting, { nothrow: true });
    if (path && (await isTemporal(path))) return { path: resolve(path), source: 'setting' };
    const problem = path ? 'is not the Temporal CLI' : 'is not a program that can be run';
    throw new TakebackError('no-server', `TAKEBACK_TEMPORAL_CLI names ${setting}, which ${problem}. Fix or unset it.`);
  }
  for (const path of (await which('temporal', { all: true, nothrow: true })) ?? []) {
    if (await isTemporal(path)) return { path: resolve(path), source: 'path' };
  }
  const folder = join(cacheDirectory(), 'bin');
  const path = join(folder, EXECUTABLE);
  if (await isTemporal(path)) return { path, source: 'cache' };
  if (options.install === false) {
    throw new TakebackError('no-server', `The Temporal CLI is not on this machine yet. ${HOW_TO_INSTALL}`);
  }

  const unlock = await lockInstalls(folder);
  try {
    if (await isTemporal(path)) return { path, source: 'cache' };
    return { path, source: await install(folder, path, options.download ?? sdkDownload) };
  } finally {
    await unlock().catch(() => undefined);
  }
}

async function isTemporal(path: string): Promise<boolean> {
  const { stdout } = await run(path, ['--version'], { timeout: 30_000 }).catch(() => ({ stdout: '' }));
  return stdout.startsWith('temporal version');
}

/** The lock only saves work. What makes two installs safe is that each ends in one rename. */
async function lockInstalls(folder: string): Promise<() => Promise<void>> {
  // Loaded only now, because loading it hooks the process's signals.
  const { lock } = await import('proper-lockfile');
  const settings = { stale: 15_000, onCompromised: () => undefined };
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return await lock(folder, settings).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ELOCKED') throw error;
      say('Waiting for another process to install the Temporal CLI');
      return lock(folder, {
        ...settings,
        retries: { retries: (2 * INSTALL_TIMEOUT) / 250, factor: 1, minTimeout: 250 },
      });
    });
  } catch (cause) {
    const problem = `The Temporal CLI cannot be installed in ${folder} (${messageOf(cause)}).`;
    throw new TakebackError('no-server', `${problem} TAKEBACK_CACHE_DIR chooses another folder. ${HOW_TO_INSTALL}`);
  }
}

async function install(
  folder: string,
  path: string,
  download: (folder: string) => Promise<string>,
): Promise<'download' | 'conda'> {
  const ways = [{ source: 'download' as 'download' | 'conda', name: "the Temporal SDK's download", fetch: download }];
  for (const tool of ['micromamba', 'mamba', 'conda']) {
    const program = await which(tool, { nothrow: true });
    if (!program) continue;
    ways.push({ source: 'conda', name: `conda-forge, with ${tool}`, fetch: (into) => condaInstall(program, into) });
  }
  // An install that was interrupted leaves hundreds of megabytes behind.
  for (const left of await readdir(folder)) {
    if (left.startsWith('install-')) await rm(join(folder, left), { recursive: true, force: true });
  }
  const faults = [];
  for (const { source, name, fetch } of ways) {
    say(`Installing the Temporal CLI in ${folder}, from ${name}`);
    const scratch = await mkdtemp(join(folder, 'install-'));
    try {
      const fetched = await fetch(scratch);
      if (!(await isTemporal(fetched))) throw new Error('what it installed does not run');
      await rename(fetched, path);
      return source;
    } catch (error) {
      const lastLine = (error as { stderr?: string }).stderr?.trim().split('\n').at(-1);
      faults.push({ path: name, message: clip(oneLine(lastLine || messageOf(error)), 300) });
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }
  throw new TakebackError('no-server', `The Temporal CLI could not be found or installed. ${HOW_TO_INSTALL}`, {
    faults,
  });
}

/** In a process of its own, because the SDK loads its native runtime and signal handlers to download. */
async function sdkDownload(folder: string): Promise<string> {
  const script = join(PACKAGE_ROOT, 'dist', 'platform', 'server', 'download.js');
  const failure = await run(process.execPath, [script, folder], {
    timeout: INSTALL_TIMEOUT,
    killSignal: 'SIGKILL',
  }).then(
    () => new Error('it downloaded nothing'),
    (error: Error) => error,
  );
  // The SDK also tries the server out, and a slow first start is no reason to throw the download away.
  const name = (await readdir(folder)).find((file) => file.startsWith('temporal') && !file.endsWith('.downloading'));
  if (!name) throw failure;
  return join(folder, name);
}

async function condaInstall(program: string, folder: string): Promise<string> {
  const prefix = join(folder, 'env');
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, 'temporalio-cli'];
  await run(program, args, { timeout: INSTALL_TIMEOUT, maxBuffer: 64 * 1024 * 1024 });
  const binaries = await readdir(prefix, { recursive: true });
  const binary = binaries.find((file) => file.endsWith(join('bin', EXECUTABLE)));
  if (!binary) throw new Error('the package holds no temporal program');
  return join(prefix, binary);
}

function say(message: string): void {
  process.stderr.write(`takeback: ${message}\n`);
}
