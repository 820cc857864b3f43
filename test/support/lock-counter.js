// Adds 1 to the number in a file, many times, each time under a lock. Long claims fill the lock files quickly.
import { readFile, writeFile } from 'node:fs/promises';
import { claim, locksIn } from './locks.js';

const [folder, file, times] = process.argv.slice(2);
const locks = locksIn(folder);
const padding = Array.from({ length: 40 }, (_, row) => `own-${process.pid}/${'deep/'.repeat(20)}${row}`);
for (let time = 0; time < Number(times); time++) {
  const hold = await locks.acquire(claim(['count', ...padding]));
  await writeFile(file, String(Number(await readFile(file, 'utf8')) + 1));
  await hold.release();
}
