// Builds a copy of the simulation and the engine, with one passage of the engine's source replaced.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../../', import.meta.url));

/** Resolves to the copy's `simulate`. Throws unless the file holds `from` exactly once. */
export async function mutant({ file, from, to }) {
  const parts = readFileSync(join(root, file), 'utf8').split(from);
  if (parts.length !== 2) throw new Error(`${file} holds this ${parts.length - 1} times, not once: ${from}`);
  const built = join(root, 'dist', file.replace(/ts$/, 'js'));
  let isUsed = false;
  const setup = (plugin) => {
    // The copy shares the packages that are already loaded.
    plugin.onResolve({ filter: /^[@a-z][^:]*$/ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (kind === 'entry-point' || pluginData) return undefined;
      const found = await plugin.resolve(path, { kind, resolveDir, pluginData: true });
      return { path: pathToFileURL(found.path).href, external: true };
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
    format: 'esm',
    define: { 'import.meta.url': JSON.stringify(import.meta.url) },
    platform: 'node',
    plugins: [{ name: 'mutation', setup }],
  });
  if (!isUsed) throw new Error(`The simulation does not use ${file}.`);
  return (await import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`))
    .simulate;
}
