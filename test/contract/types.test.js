import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';

test('defineTool infers its types, and what is unsound does not compile', () => {
  const fixture = fileURLToPath(new URL('fixtures/types.ts', import.meta.url));
  const program = ts.createProgram([fixture], {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.NodeNext,
    types: ['node'],
  });
  const diagnostics = ts.getPreEmitDiagnostics(program, program.getSourceFile(fixture));
  expect(ts.formatDiagnostics(diagnostics, ts.createCompilerHost({}))).toBe('');
});
