// Builds a copy of the simulation and the engine, with one passage of the engine's source replaced.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileFunction } from 'node:vm';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../../', import.meta.url));

/** Resolves to the copy's `simulate`. Throws unless the file holds `from` exactly once. */
export async function mutant({ file, from, to }) {
  const parts = readFileSync(join(root, file), 'utf8').split(from);
  if (parts.length !== 2) throw new Error(`${file} holds this ${parts.length - 1} times, not once: ${from}`);
  const built = join(root, 'dist', file.replace(/ts$/, 'js'));
  const packages = new Map();
  let isUsed = false;
  const setup = (plugin) => {
    plugin.onResolve({ filter: /^[^./]/ }, ({ path, kind }) => {
      if (kind === 'entry-point') return undefined;
      packages.set(path, undefined);
      return { external: true };
    });
    plugin.onLoad({ filter: new RegExp(file.split('/').at(-1).replace(/ts$/, 'js$')) }, ({ path }) => {
      if (path !== built) return undefined;
      isUsed = true;
      return { contents: parts.join(to), loader: 'ts', resolveDir: dirname(built) };
    });
  };
  const { outputFiles } = await build({
    entryPoints: [join(root, 'test/simulation/simulation.js')],
    bundle: true,
    write: false,
    format: 'cjs',
    platform: 'node',
    plugins: [{ name: 'mutation', setup }],
  });
  if (!isUsed) throw new Error(`The simulation does not use ${file}.`);
  for (const name of packages.keys()) packages.set(name, { __esModule: true, ...(await import(name)) });
  const module = { exports: {} };
  compileFunction(outputFiles[0].text, ['module', 'require'])(module, (name) => packages.get(name));
  return module.exports.simulate;
}
