// Stands in for a shop's API. Each product is a file with every price that it has had, the current one last.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const COSTS = { mug: 800 };

export function openShop(directory) {
  const file = (product) => join(directory, `${product}.jsonl`);
  const shop = {
    get: (product) => JSON.parse(readFileSync(file(product), 'utf8').trim().split('\n').at(-1)),
    setMarkup(product, percent) {
      const price = { percent, cents: Math.round(COSTS[product] * (1 + percent / 100)) };
      appendFileSync(file(product), `${JSON.stringify(price)}\n`);
      return price;
    },
  };
  shop.setMarkup('mug', 50);
  return shop;
}
