// The manual's pages, and the code in them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const read = (path) => readFileSync(join(ROOT, path), 'utf8');

const under = (folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((path) => join(folder, path));
export const pages = ['README.md', ...under('docs'), ...under('examples')].filter((path) => path.endsWith('.md'));

export const FENCE = /(?:<!-- from (\S+) -->\s+)?^```(\w*)\n(.*?)^```$/gms;

export const prose = (page) => read(page).replace(FENCE, '');

const titleOf = (page) => page.replace(/^docs\/(integrations\/)?|\.md$/g, '').replaceAll('/', '-');

/** The blocks in one language. The second of docs/tools.md is `tools-2`, and of docs/reference/sql.md `reference-sql-2`. */
export const blocksIn = (language) =>
  pages.flatMap((page) =>
    [...read(page).matchAll(FENCE)]
      .filter((match) => match[2] === language)
      .map(([, from, , code], index) => ({ name: `${titleOf(page)}-${index + 1}`, page, from, code })),
  );
