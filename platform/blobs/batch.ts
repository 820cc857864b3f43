/** Runs `flush` on all the items that arrived while the last one ran, so that many callers share one wait for the disk. */
export function batched<Item>(flush: (items: Item[]) => Promise<void>): (item: Item) => Promise<void> {
  let last: Promise<unknown> = Promise.resolve();
  let next: { items: Item[]; done: Promise<void> } | undefined;
  return (item) => {
    if (!next) {
      const items: Item[] = [];
      const done = last.then(() => {
        next = undefined;
        return flush(items);
      });
      last = done.catch(() => undefined);
      next = { items, done };
    }
    next.items.push(item);
    return next.done;
  };
}
