// Builds a copy of the machine, in memory, with one passage of its source replaced.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { compileFunction } from 'node:vm';
import * as immer from 'immer';
import ts from 'typescript';

const folder = new URL('../../../workflows/machine/', import.meta.url);
const compilerOptions = { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2023 };
const compile = (source) => ts.transpileModule(source, { compilerOptions }).outputText;

const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.ts'));
const sources = new Map(files.map((file) => [file.replaceAll('\\', '/'), readFileSync(new URL(file, folder), 'utf8')]));
const compiled = new Map([...sources].map(([file, source]) => [file, compile(source)]));

/** An import's source file, relative to the machine's folder. */
const resolve = (from, path) => (path.startsWith('.') ? posix.join(from, '..', path).replace(/\.js$/, '.ts') : path);

const outside = new Map([['immer', immer]]);
for (const [file, code] of compiled) {
  for (const [, path] of code.matchAll(/require\("(\.[^"]+)"\)/g)) {
    const target = resolve(file, path);
    if (!sources.has(target)) outside.set(target, await import(new URL(target, folder).href));
  }
}

export function mutant({ file, from, to }) {
  const parts = sources.get(file).split(from);
  if (parts.length !== 2) throw new Error(`${file} holds this ${parts.length - 1} times, not once: ${from}`);
  const code = new Map(compiled).set(file, compile(parts.join(to)));
  const loaded = new Map(outside);
  const load = (name) => {
    if (!loaded.has(name)) {
      loaded.set(name, {});
      compileFunction(code.get(name), ['exports', 'require'])(loaded.get(name), (path) => load(resolve(name, path)));
    }
    return loaded.get(name);
  };
  return load('index.ts');
}
