// Bundles the console's page into dist/, with the licences of the libraries that the bundle holds.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { licencesOf } from './licences.mjs';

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

writeFileSync(join(outdir, 'LICENSES.txt'), licencesOf(Object.keys(metafile.inputs)));
