import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

/** The files and packages that `entry` loads, apart from those in `late`, which it loads only in rare cases. */
async function loadedBy(entry, late) {
  const entryPoints = [fileURLToPath(new URL(`../../../dist/${entry}.js`, import.meta.url))];
  const options = { bundle: true, packages: 'external', external: late, format: 'esm', metafile: true, write: false };
  const { metafile } = await build({ entryPoints, ...options });
  return Object.values(metafile.inputs).flatMap(({ imports }) => imports.map(({ path }) => path));
}

test("the supervisor, which lasts as long as the server, loads none of Temporal's SDK", async () => {
  const loaded = await loadedBy('platform/server/supervisor', ['./old-switches.js']);
  expect(loaded).toContain('get-port');
  expect(loaded.filter((path) => /^(@temporalio|zod|pino)\b/.test(path))).toEqual([]);
});
