import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { USER_PROJECT } from '../../support/compiler-options.js';

const files = ['types', 'no-undo', 'calls', 'toolkits'].map((name) =>
  fileURLToPath(new URL(`../../support/contract/fixtures/${name}.ts`, import.meta.url)),
);
const [sound, noUndo, calls, toolkits] = files;
const EXPECTED = '@ts-expect-error';

// Without the marks, the compiler reports the errors, so that their words can be checked.
const host = ts.createCompilerHost(USER_PROJECT);
host.readFile = (file) =>
  files.includes(file) && file !== sound ? ts.sys.readFile(file).replaceAll(EXPECTED, '') : ts.sys.readFile(file);
const program = ts.createProgram(files, USER_PROJECT, host);
const diagnosticsIn = (file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file));
const errorsIn = (file) => ts.formatDiagnostics(diagnosticsIn(file), host);

test('defineTool infers its types, and what is unsound does not compile', () => {
  expect(errorsIn(sound)).toBe('');
});

test('the error for a missing undo names the undo, and not the tier', () => {
  expect(errorsIn(noUndo)).toContain("Property 'undo' is missing");
  expect(errorsIn(noUndo)).not.toContain("Types of property 'reversibility'");
});

test.each([
  ["a config's own tools", calls],
  ["the toolkits' tools", toolkits],
])('only the mistakes with %s fail to compile, and each error says what is wrong', (_what, file) => {
  const expected = {};
  for (const [index, line] of ts.sys.readFile(file).split('\n').entries()) {
    const [, words] = line.split(`// ${EXPECTED} -- `);
    if (words) expected[index + 2] = expect.stringContaining(words);
  }
  const found = {};
  for (const { file: source, start, messageText } of diagnosticsIn(file)) {
    const line = source.getLineAndCharacterOfPosition(start).line + 1;
    found[line] = (found[line] ?? '') + ts.flattenDiagnosticMessageText(messageText, '\n');
  }
  expect(found).toEqual(expected);
});
