import pLimit from 'p-limit';

const AT_ONCE = 32;

/** Works on a few items at once. After a failure it starts no more, and rejects only once the others have stopped. */
export async function inParallel<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
  const errors: unknown[] = [];
  await pLimit(AT_ONCE).map(items, async (item) => {
    if (errors.length === 0) await work(item).catch((error: unknown) => errors.push(error));
  });
  if (errors.length > 0) throw errors[0];
}
