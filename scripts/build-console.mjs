// Bundles the console's page into dist/, with the licences of the libraries that the bundle holds.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const outdir = 'dist/apps/console/ui';

const { metafile } = await build({
  entryPoints: ['app.tsx', 'app.css', 'index.html', 'icon.svg'].map((name) => `apps/console/ui/${name}`),
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir,
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox128', 'safari17.5'],
  metafile: true,
  logLevel: 'warning',
});

const folders = Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/[^/]+/.exec(path) ?? []);
const notices = [...new Set(folders)].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split('/').at(-1)}\n\n${readFileSync(join(folder, file), 'utf8')}`;
});
writeFileSync(join(outdir, 'LICENSES.txt'), notices.join('\n\n'));
