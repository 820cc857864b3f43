import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startExample } from '../../support/example.js';
import { until } from '../../support/harness.js';

function start(name) {
  const { child, closed, temporary, output } = startExample(name);
  const folder = () => readdirSync(temporary).find((entry) => entry.startsWith(`takeback-${name}-`));
  return {
    path: (...parts) => join(temporary, folder(), ...parts),
    asks: (words) => until(() => output().endsWith(`[${words}] > `)),
    say: (words) => child.stdin.write(`${words}\n`),
    async finish() {
      child.stdin.end();
      expect((await closed)[0], output()).toBe(0);
      return output();
    },
  };
}

const treeOf = (root) =>
  readdirSync(root, { recursive: true })
    .sort()
    .map((path) => {
      const stat = statSync(join(root, path));
      return { path, mode: stat.mode, content: stat.isFile() && readFileSync(join(root, path), 'utf8') };
    });

test('pricing: each price out of bounds is written, rolled back and explained', async () => {
  const example = start('pricing');
  const output = await example.finish();
  const prices = readFileSync(example.path('mug.jsonl'), 'utf8').trim().split('\n');
  expect(prices.map((line) => JSON.parse(line).cents)).toEqual([1200, 1400, 6800, 1400, 840, 1400]);
  expect(output).toMatch(/Rolled back.*more than doubled, from \$14\.00 to \$68\.00/);
  expect(output).toMatch(/Rolled back.*\$8\.40 is below the floor/);
});

test('project: it stays until the user says yes, and "undo that" brings it back exactly', async () => {
  const example = start('project');
  await example.asks('yes');
  const before = treeOf(example.path('projects'));
  expect(before.filter(({ content }) => content)).toHaveLength(2);

  example.say('yes');
  await example.asks('undo that');
  expect(treeOf(example.path('projects'))).toEqual([]);

  example.say('undo that');
  expect(await example.finish()).toContain('Undone: ');
  expect(treeOf(example.path('projects'))).toEqual(before);
});

test('project: a no deletes nothing', async () => {
  const example = start('project');
  await example.asks('yes');
  const before = treeOf(example.path('projects'));
  example.say('no');
  expect(await example.finish()).toContain('nothing has changed');
  expect(treeOf(example.path('projects'))).toEqual(before);
});

test('cart: a full cart refuses, and an undo takes back only what it can without loss', async () => {
  const example = start('cart');
  const output = await example.finish();
  expect(JSON.parse(readFileSync(example.path('u_17.json'), 'utf8'))).toEqual(['tea', 'milk']);
  const full = ['tea', 'milk', 'honey'];
  const carts = [...output.matchAll(/^Cart: (.*)$/gm)].map(([, cart]) => JSON.parse(cart));
  expect(carts).toEqual([['tea'], ['tea', 'milk'], full, full, [], full, full, ['tea', 'milk']]);
  expect(output).toContain('your cart is full');
});
