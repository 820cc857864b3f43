import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { USER_PROJECT } from '../../support/compiler-options.js';

const [sound, noUndo] = ['types', 'no-undo'].map((name) =>
  fileURLToPath(new URL(`../../support/contract/fixtures/${name}.ts`, import.meta.url)),
);
const host = ts.createCompilerHost(USER_PROJECT);
host.readFile = (file) =>
  file === noUndo ? ts.sys.readFile(file).replace('@ts-expect-error', '') : ts.sys.readFile(file);
const program = ts.createProgram([sound, noUndo], USER_PROJECT, host);
const errorsIn = (file) => ts.formatDiagnostics(ts.getPreEmitDiagnostics(program, program.getSourceFile(file)), host);

test('defineTool infers its types, and what is unsound does not compile', () => {
  expect(errorsIn(sound)).toBe('');
});

test('the error for a missing undo names the undo, and not the tier', () => {
  expect(errorsIn(noUndo)).toContain("Property 'undo' is missing");
  expect(errorsIn(noUndo)).not.toContain("Types of property 'reversibility'");
});
