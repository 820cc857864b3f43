import { setTimeout as sleep } from 'node:timers/promises';

const LONGEST_PAUSE = 2000;

/** Reads until `isDone`, for at most `time` real milliseconds, and returns the last reading. */
export async function readUntil<T>(read: () => Promise<T>, isDone: (value: T) => boolean, time: number): Promise<T> {
  const deadline = Date.now() + time;
  for (let pause = 20; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE)) {
    const left = deadline - Date.now();
    const value = await read();
    if (isDone(value) || left <= 0) return value;
    await sleep(Math.min(pause, left));
  }
}
