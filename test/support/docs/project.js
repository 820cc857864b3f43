// A reader's project, with each `ts` block of the manual as a module in it.
import { mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { blocksIn, read, ROOT } from './pages.js';

export const blocks = blocksIn('ts');

/** The files that blocks import. */
const FILES = {
  'package.json': '{ "type": "module" }',
  'given.d.ts': read('test/support/docs/given.d.ts'),
  'billing.ts': 'const given = billing;\nexport { given as billing };',
  'notes-contract.ts': "export { contract } from './mcp-1.js';",
  'takeback.config.ts': "export { observe } from './testing-3.js';\nconst given = config;\nexport default given;",
};

/** Exports what a block has made, so that a test can look at it. */
function asModule(code) {
  const names = [...code.matchAll(/^const (\w+|\{[^}]+\}) =/gm)].flatMap(([, declared]) => declared.match(/\w+/g));
  return `${code}\nexport { ${names.join(', ')} };\n`;
}

export function writeProject() {
  const directory = mkdtempSync(join(tmpdir(), 'takeback-docs-'));
  mkdirSync(join(directory, 'node_modules'));
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter((name) => !name.startsWith('.')))
    symlinkSync(join(ROOT, 'node_modules', name), join(directory, 'node_modules', name), 'junction');
  symlinkSync(ROOT, join(directory, 'node_modules', 'takeback'), 'junction');
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(directory, name), text);
  for (const { name, code } of blocks) writeFileSync(join(directory, `${name}.ts`), asModule(code));
  return directory;
}
