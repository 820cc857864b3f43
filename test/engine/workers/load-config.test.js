import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, runScript } from '../../support/embedded/processes.js';

/** In a process of its own, so that only Node and the product decide how a file is loaded. */
const load = (...paths) =>
  runScript(`
    import { loadConfig } from 'takeback/worker';
    const outcomes = [];
    for (const path of ${JSON.stringify(paths)}) {
      outcomes.push(await loadConfig(path).then(
        ({ config, file }) => ({ file, tools: config.tools.map(({ name }) => name) }),
        ({ code, message }) => ({ code, message }),
      ));
    }
    console.log(JSON.stringify(outcomes));`).firstLine();

const TOOLS = `{ tools: [defineTool({ name, input: z.object({}), reversibility: 'read', run() {} })] }`;
const ESM = `import { defineConfig, defineTool, z } from 'takeback';
import { name } from './name.js';
export default defineConfig(${TOOLS});\n`;
const CJS = `const { defineTool, z } = require('takeback');\nconst name = 'a.b';\nmodule.exports = ${TOOLS};\n`;
const NAME = { 'name.ts': `export const name: string = 'a.b';` };

test('a config of any kind loads from a subfolder, in any project, without takeback installed beside it', async () => {
  const configs = [
    ...['ts', 'mts', 'js', 'mjs'].map((extension) => [extension, ESM]),
    ['cjs', CJS],
    ['js', CJS],
    ['ts', `\ufeff${ESM.replaceAll('\n', '\r\n')}`],
    ['ts', Buffer.from(`\ufeff${ESM}`, 'utf16le')],
  ];
  const files = ['module', 'commonjs'].flatMap((type) =>
    configs.map(([extension, source]) => {
      const name = `takeback.config.${extension}`;
      return join(folderWith({ ...NAME, 'package.json': JSON.stringify({ type }), [name]: source, 'src/a': '' }), name);
    }),
  );
  expect(await load(...files.map((file) => join(file, '../src')))).toEqual(
    files.map((file) => ({ file, tools: ['a.b'] })),
  );
});

test('a config that cannot be loaded is refused with its file and line, and no stack trace', async () => {
  const folder = folderWith({
    'syntax.ts': `const a: number = 1;\n\nexport default { tools: [ };\n`,
    'throws.ts': `interface A {\n  a: 1;\n}\nthrow new Error('STRIPE_KEY is not set');\n`,
    'throws.cjs': `\nnull.tools;\n`,
    'imports.mjs': `\nimport 'not-installed';\nexport default { tools: [] };\n`,
    'outer.ts': `import './syntax.js';\n`,
    'named.ts': `export {};\n`,
  });
  const expected = {
    'syntax.ts': /syntax\.ts:3: Unexpected token/,
    'throws.ts': /throws\.ts:4: STRIPE_KEY is not set/,
    'throws.cjs': /throws\.cjs:2: Cannot read properties of null/,
    'imports.mjs': /imports\.mjs:2: Cannot find module 'not-installed'$/,
    'outer.ts': /syntax\.ts:3: Unexpected token/,
    'named.ts': /named\.ts exports no config/,
    'absent.ts': /absent\.ts does not exist.*takeback init/,
    '.': /no takeback\.config\.ts in or above.*takeback init/,
  };
  const outcomes = await load(...Object.keys(expected).map((name) => join(folder, name)));
  expect(outcomes).toEqual(
    Object.values(expected).map((pattern) => ({ code: 'invalid-config', message: expect.stringMatching(pattern) })),
  );
  for (const { message } of outcomes) expect(message).not.toMatch(/\n\s+at /);
});
