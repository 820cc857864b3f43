// Puts the workflow bundles in dist/, with the licences of the libraries that they hold, so that no user runs webpack.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cachedBundle, shippedFile, writeWhole } from '../dist/workers/bundle.js';
import { createLogger } from '../dist/workers/logger.js';
import { licencesOf } from './licences.mjs';

const logger = createLogger({ level: 'warn' });
const files = [false, true].map(shippedFile);
const folder = dirname(files[0]);
mkdirSync(folder, { recursive: true });

const sources = [];
for (const encrypted of [false, true]) {
  const code = await cachedBundle(logger, encrypted);
  await writeWhole(files[Number(encrypted)], code);
  sources.push(...JSON.parse(Buffer.from(code.slice(code.lastIndexOf('base64,') + 7), 'base64')).sources);
}
for (const name of readdirSync(folder)) {
  if (name.endsWith('.js') && !files.includes(join(folder, name))) rmSync(join(folder, name), { force: true });
}
writeFileSync(join(folder, 'LICENSES.txt'), licencesOf(sources));
