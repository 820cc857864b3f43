import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { blocksIn, pages, prose, read, ROOT } from '../../support/docs/pages.js';

const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

const linksOf = (page) =>
  [...prose(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, path, anchor]) => ({
    page,
    to: path ? join(dirname(page), path) : page,
    anchor,
  }));

const isDead = ({ to, anchor }) => !existsSync(join(ROOT, to)) || (anchor && !anchorsOf(to).includes(anchor));

const lookUpPages = pages.filter((page) => /^docs\/(reference|measurements)\//.test(page));
const guidePages = pages.filter((page) => page.startsWith('docs/') && !lookUpPages.includes(page));

test('every link leads to a file and a heading', () => {
  expect([...pages, 'CHANGELOG.md'].flatMap(linksOf).filter(isDead)).toEqual([]);
});

test('every page that the source names is there, with its heading', () => {
  const search = ['grep', '-oE', 'docs/[a-zA-Z/-]+\\.md(#[a-z0-9-]+)?', '--', ':!*.md', ':!test'];
  const lines = execFileSync('git', search, { cwd: ROOT, encoding: 'utf8' }).trim().split('\n');
  const mentions = lines.map((line) => line.split(/[:#]/)).map(([page, to, anchor]) => ({ page, to, anchor }));
  expect(mentions.filter(isDead)).toEqual([]);
});

test('every file and folder that the architecture names is there', () => {
  const paths = [...prose('docs/architecture.md').matchAll(/`([a-z]+\/[a-z/.-]*)`/g)].map(([, path]) => path);
  expect(paths).toContain('workflows/saga.ts');
  expect(paths.filter((to) => isDead({ to }))).toEqual([]);
});

test.each([
  ['README.md', guidePages],
  ['docs/reference/README.md', lookUpPages],
])('%s lists each of its pages', (index, expected) => {
  const listed = [index, ...linksOf(index).map(({ to }) => to)];
  expect(expected.filter((page) => !listed.includes(page))).toEqual([]);
});

test('the manual has at most 16,000 words outside the reference and the measurements', () => {
  // As `wc -w` counts, so code and the bars of tables are included.
  const words = ['README.md', ...guidePages].flatMap((page) => read(page).match(/\S+/g));
  expect(words.length).toBeLessThanOrEqual(16_000);
});

test.each(blocksIn('js'))('$name is an excerpt of an example', ({ from, code }) => {
  const flush = (text) => text.replace(/^ +/gm, '');
  expect(from).toMatch(/^examples\//);
  expect(flush(read(from))).toContain(flush(code));
});

test.each(blocksIn('json'))('$name is JSON', ({ code }) => {
  expect(JSON.parse(code)).toBeTypeOf('object');
});
