const AT_ONCE = 32;

/** Works on a few items at once. After a failure it starts no more, and rejects only once the others have stopped. */
export async function inParallel<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
  const waiting = [...items].reverse();
  const workers = Array.from({ length: Math.min(AT_ONCE, waiting.length) }, async () => {
    try {
      while (waiting.length > 0) await work(waiting.pop() as T);
    } finally {
      waiting.length = 0;
    }
  });
  await Promise.allSettled(workers);
  await Promise.all(workers);
}
