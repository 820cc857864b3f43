import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';

const [sound, noUndo] = ['types', 'no-undo'].map((name) =>
  fileURLToPath(new URL(`../../support/contract/fixtures/${name}.ts`, import.meta.url)),
);
const options = {
  strict: true,
  noEmit: true,
  skipLibCheck: true,
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.NodeNext,
  types: ['node'],
};
const host = ts.createCompilerHost(options);
host.readFile = (file) =>
  file === noUndo ? ts.sys.readFile(file).replace('@ts-expect-error', '') : ts.sys.readFile(file);
const program = ts.createProgram([sound, noUndo], options, host);
const errorsIn = (file) => ts.formatDiagnostics(ts.getPreEmitDiagnostics(program, program.getSourceFile(file)), host);

test('defineTool infers its types, and what is unsound does not compile', () => {
  expect(errorsIn(sound)).toBe('');
});

test('the error for a missing undo names the undo, and not the tier', () => {
  expect(errorsIn(noUndo)).toContain("Property 'undo' is missing");
  expect(errorsIn(noUndo)).not.toContain("Types of property 'reversibility'");
});
