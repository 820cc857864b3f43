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
    options,
  );
  const host = { getCurrentDirectory: () => directory, getCanonicalFileName: (name) => name, getNewLine: () => '\n' };
  expect(ts.formatDiagnostics(ts.getPreEmitDiagnostics(program), host)).toBe('');
}, 120_000);
