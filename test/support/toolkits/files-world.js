// A real directory of awkward files, and an account of it that shares no code with the toolkits.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { operator } from 'takeback/operator';
import { onTestFinished } from 'vitest';
import { inMemory } from '../in-memory.js';

export const PNG = Buffer.from('89504e470d0a1a0a0000000d4948445200000001000000010806000000fffe80', 'hex');

/** Everything under `root`. Times are left out, since restored content gets a new one. */
export function observe(root, path = '') {
  return Object.assign(
    {},
    ...fs.readdirSync(join(root, path)).map((name) => {
      const [each, absolute] = [join(path, name), join(root, path, name)];
      const stats = fs.lstatSync(absolute, { bigint: true });
      const mode = stats.mode.toString(8);
      if (stats.isDirectory()) return { [each]: mode, ...observe(root, each) };
      const content = stats.isSymbolicLink()
        ? fs.readlinkSync(absolute)
        : stats.isFile() && createHash('sha1').update(fs.readFileSync(absolute)).digest('hex');
      return { [each]: `${mode} ${content}` };
    }),
  );
}

/** `base` holds the root, the blob store, a cache, and a file that is outside the root. */
export function world() {
  const base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'takeback-files-')));
  onTestFinished(() => fs.rmSync(base, { recursive: true, force: true }));
  const root = join(base, 'root');
  const at = (path) => join(root, path);
  function put(path, content, mode = 0o644) {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    fs.writeFileSync(at(path), content, { mode });
  }
  put('../outside.txt', 'outside');
  put('a.txt', 'one\ntwo\n');
  put('logo.png', PNG);
  put('mixed.txt', '\ufeffone\r\ntwo\nthree\r');
  put('secret.env', 'TOKEN=1\n', 0o600);
  put('run.sh', '#!/bin/sh\n', 0o755);
  put('project/readme.md', '# Project\n');
  put('project/src/main.js', 'main();\n', 0o700);
  fs.mkdirSync(at('project/empty'), 0o750);
  fs.symlinkSync('a.txt', at('link'));
  fs.symlinkSync('../outside.txt', at('way-out'));
  return {
    ...{ base, root, at, put, blobs: join(base, 'blobs'), cacheDir: join(base, 'cache') },
    text: (path) => fs.readFileSync(at(path), 'utf8'),
    observe: () => observe(root),
  };
}

export const step = (tool, args) => ({ tool, args });

export function driving(takeback) {
  const ops = operator(takeback);
  return {
    ops,
    run: async (...steps) => (await takeback.start({ steps })).wait(),
    async undo({ id }, scope) {
      await ops.undo(id, { by: 'Ana', ...scope });
      return takeback.get(id).wait();
    },
  };
}

/** `run` and `undo` each resolve to the ledger at the saga's next stop. For a real server, `start` is `serve`. */
export async function sagas({ blobs }, tools, config, start = (whole) => inMemory(whole, { blobs })) {
  const { takeback } = await start({ tools, blobs, ...config });
  return { takeback, ...driving(takeback) };
}

/** Where the folder store keeps this content. */
export function blobFile(blobs, content) {
  const hash = createHash('sha256').update(content).digest('hex');
  return join(blobs, 'content', hash.slice(0, 2), hash);
}
