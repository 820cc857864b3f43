import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { findTemporal } from '../../../dist/platform/server/find-temporal.js';
import { folderWith, runScript } from '../../support/embedded/processes.js';

const CLI = '#!/bin/sh\necho temporal version 1.0.0\n';
/** Notes its arguments, and installs into the prefix. */
const CONDA = `#!/bin/sh
PATH=/usr/bin:/bin
echo "$(basename "$0") $*" >> "$(dirname "$0")/calls"
sleep 0.3
mkdir -p "$5/bin" && printf '${CLI}' > "$5/bin/temporal" && chmod +x "$5/bin/temporal"`;
const BROKEN = '#!/bin/sh\necho "no such package" >&2\nexit 1\n';

const offline = () => Promise.reject(new Error('the network is closed'));
async function download(folder) {
  writeFileSync(join(folder, 'fetched'), CLI, { mode: 0o755 });
  return join(folder, 'fetched');
}

/** A machine with only these files, whose PATH is `bin/`. */
function machine(files) {
  const root = folderWith(files);
  vi.stubEnv('PATH', join(root, 'bin'));
  vi.stubEnv('TAKEBACK_CACHE_DIR', join(root, 'cache'));
  vi.stubEnv('TAKEBACK_TEMPORAL_CLI', '');
  const said = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  return { at: (name) => join(root, name), said };
}

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test('the order is the setting, PATH, the cache, the download, conda-forge', async () => {
  const { at, said } = machine({ own: CLI, 'bin/temporal': CLI, 'cache/bin/temporal': CLI, 'bin/conda': CONDA });
  const cached = at('cache/bin/temporal');
  vi.stubEnv('TAKEBACK_TEMPORAL_CLI', at('own'));
  expect(await findTemporal({ download })).toEqual({ source: 'setting', path: at('own') });
  vi.stubEnv('TAKEBACK_TEMPORAL_CLI', '');
  expect(await findTemporal({ download })).toEqual({ source: 'path', path: at('bin/temporal') });
  writeFileSync(at('bin/temporal'), '#!/bin/sh\necho some other program\n');
  expect(await findTemporal({ download })).toEqual({ source: 'cache', path: cached });
  expect(said).not.toHaveBeenCalled();

  rmSync(cached);
  expect(await findTemporal({ download })).toEqual({ source: 'download', path: cached });
  writeFileSync(cached, '');
  expect(await findTemporal({ download: offline })).toEqual({ source: 'conda', path: cached });
  expect(said).toHaveBeenLastCalledWith(expect.stringMatching(/Installing the Temporal CLI.*conda-forge/));
  expect(readFileSync(at('bin/calls'), 'utf8')).toContain('--override-channels --channel conda-forge temporalio-cli');
  expect(readdirSync(at('cache/bin'))).toEqual(['temporal']);
});

test('when one conda program fails, the next is tried', async () => {
  const { at } = machine({ 'bin/micromamba': BROKEN, 'bin/mamba': CONDA, 'bin/conda': CONDA });
  await findTemporal({ download: offline });
  expect(readFileSync(at('bin/calls'), 'utf8')).toMatch(/^mamba [^\n]*\n$/);
});

test('two processes that need it at once install it once', async () => {
  const { at } = machine({ 'bin/micromamba': CONDA });
  const source = `
    import { findTemporal } from './dist/platform/server/find-temporal.js';
    console.log(JSON.stringify(await findTemporal({ download: () => Promise.reject(new Error('closed')) })));`;
  const found = await Promise.all([runScript(source).firstLine(), runScript(source).firstLine()]);
  expect(found.map((binary) => binary.source).sort()).toEqual(['cache', 'conda']);
  expect(readFileSync(at('bin/calls'), 'utf8').trim().split('\n')).toHaveLength(1);
});

test('when every way fails, the error gives each reason and how to install it', async () => {
  machine({ 'bin/micromamba': BROKEN });
  await expect(findTemporal({ download: offline })).rejects.toMatchObject({
    code: 'no-server',
    message: expect.stringMatching(/brew install temporal[^]*network is closed[^]*micromamba: no such package/),
  });
});

test('a setting that names no program is an error, not a reason to use another', async () => {
  const { at } = machine({ 'bin/temporal': CLI });
  vi.stubEnv('TAKEBACK_TEMPORAL_CLI', at('missing'));
  await expect(findTemporal({ download })).rejects.toThrow(/TAKEBACK_TEMPORAL_CLI names .*missing/);
});

test('with install off, it only looks', async () => {
  const { at } = machine({ 'bin/micromamba': CONDA });
  await expect(findTemporal({ install: false, download })).rejects.toMatchObject({ code: 'no-server' });
  expect(readdirSync(at('.'))).toEqual(['bin']);
});
