// Builds a copy of the machine, in memory, with one passage of its source replaced.
import { readdirSync, readFileSync } from 'node:fs';
import { compileFunction } from 'node:vm';
import * as immer from 'immer';
import ts from 'typescript';

const folder = new URL('../../../workflows/machine/', import.meta.url);
const compilerOptions = { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2023 };
const compile = (source) => ts.transpileModule(source, { compilerOptions }).outputText;

const sources = new Map(readdirSync(folder).map((file) => [file, readFileSync(new URL(file, folder), 'utf8')]));
const compiled = new Map([...sources].map(([file, source]) => [file, compile(source)]));

const outside = new Map([['immer', immer]]);
for (const [, path] of [...compiled.values()].join().matchAll(/require\("(\.\.\/[^"]+)"\)/g)) {
  outside.set(path, await import(new URL(path.replace(/\.js$/, '.ts'), folder).href));
}

export function mutant({ file, from, to }) {
  const parts = sources.get(file).split(from);
  if (parts.length !== 2) throw new Error(`${file} holds this ${parts.length - 1} times, not once: ${from}`);
  const code = new Map(compiled).set(file, compile(parts.join(to)));
  const loaded = new Map(outside);
  const load = (path) => {
    if (!loaded.has(path)) {
      loaded.set(path, {});
      compileFunction(code.get(`${path.slice(2, -3)}.ts`), ['exports', 'require'])(loaded.get(path), load);
    }
    return loaded.get(path);
  };
  return load('./index.js');
}
