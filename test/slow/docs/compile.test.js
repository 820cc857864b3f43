import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, onTestFinished, test } from 'vitest';
import { writeProject } from '../../support/docs/project.js';

test("the manual's code compiles under strict settings", () => {
  const directory = writeProject();
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const settings = { strict: true, module: 'nodenext', target: 'es2023', types: ['node'], skipLibCheck: true };
  const { options } = ts.convertCompilerOptionsFromJson({ ...settings, typeRoots: ['node_modules/@types'] }, directory);
  const files = readdirSync(directory).filter((name) => name.endsWith('.ts'));
  const program = ts.createProgram(
    files.map((name) => join(directory, name)),
    { ...options, declaration: true },
  );
  const host = { getCurrentDirectory: () => directory, getCanonicalFileName: (name) => name, getNewLine: () => '\n' };
  // An exported config's type must be one that a project with declaration files can name.
  const configs = program.getSourceFiles().filter(({ text }) => /^export default defineConfig/m.test(text));
  expect(configs.length).toBeGreaterThan(0);
  const errors = [
    ...program.getOptionsDiagnostics(),
    ...program.getGlobalDiagnostics(),
    ...program.getSyntacticDiagnostics(),
    ...program.getSemanticDiagnostics(),
    ...configs.flatMap((file) => program.getDeclarationDiagnostics(file)),
  ];
  expect(ts.formatDiagnostics(errors, host)).toBe('');
}, 120_000);
