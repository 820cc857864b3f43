// Runs an earlier release, as pack-release.js saved it, in a process of its own.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** The package's own name resolves to the release for the files in this folder. */
function unpack(name) {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-release-'));
  for (const [path, text] of Object.entries(JSON.parse(gunzipSync(readFileSync(here(`releases/${name}.json.gz`)))))) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  symlinkSync(here('../../../node_modules'), join(folder, 'node_modules'), 'junction');
  for (const path of [
    'support/replay/release-process.js',
    'support/replay/upgrade-tools.js',
    'support/provider-tools.js',
  ])
    cpSync(here(`../../${path}`), join(folder, 'test', path));
  return folder;
}

/** `ask(name, ...args)` calls one of release-process.js's requests. */
export function startRelease(name) {
  const folder = unpack(name);
  const child = fork(join(folder, 'test/support/replay/release-process.js'), { cwd: folder, execArgv: [] });
  const exited = once(child, 'exit');
  const waiting = [];
  child.on('message', ({ id, value, error }) =>
    error ? waiting[id].reject(Object.assign(new Error(error.message), error)) : waiting[id].resolve(value),
  );
  void exited.then(([code]) =>
    waiting.forEach(({ reject }) => reject(new Error(`Release ${name} exited with ${code}.`))),
  );
  async function kill() {
    child.kill('SIGKILL');
    await exited;
  }
  onTestFinished(async () => {
    await kill();
    rmSync(folder, { recursive: true });
  });
  const ask = (request, ...args) =>
    new Promise((resolve, reject) => child.send({ id: waiting.push({ resolve, reject }) - 1, request, args }));
  return { ask, kill };
}
