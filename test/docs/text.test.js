import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { blocksIn, pages, prose, read, ROOT } from './pages.js';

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

test('every link leads to a file and a heading', () => {
  const leads = ({ to, anchor }) => existsSync(join(ROOT, to)) && (!anchor || anchorsOf(to).includes(anchor));
  expect(pages.flatMap(linksOf).filter((link) => !leads(link))).toEqual([]);
});

test('the README lists every page of the manual', () => {
  const listed = linksOf('README.md').map(({ to }) => to);
  expect(pages.filter((page) => page.startsWith('docs') && !listed.includes(page))).toEqual([]);
});

test.each(blocksIn('js'))('$name is an excerpt of an example', ({ from, code }) => {
  const flush = (text) => text.replace(/^ +/gm, '');
  expect(from).toMatch(/^examples\//);
  expect(flush(read(from))).toContain(flush(code));
});

test.each(blocksIn('json'))('$name is JSON', ({ code }) => {
  expect(JSON.parse(code)).toBeTypeOf('object');
});
