import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

test.each(['index', 'api'])('workflows/%s loads none of the large packages, even indirectly', async (name) => {
  const entryPoints = [fileURLToPath(new URL(`../../../dist/workflows/${name}.js`, import.meta.url))];
  const options = { bundle: true, packages: 'external', format: 'esm', metafile: true, write: false };
  const { metafile } = await build({ entryPoints, ...options });
  const imported = Object.values(metafile.inputs).flatMap(({ imports }) => imports.map(({ path }) => path));
  expect(imported).toContain('@temporalio/workflow');
  expect(imported.filter((path) => /^(zod|pino|yaml|ajv|iconv-lite)\b/.test(path))).toEqual([]);
});
