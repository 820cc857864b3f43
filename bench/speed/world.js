// What both engines' tools do. The world is two numbers, so that it takes no memory however long a run is.
import { setTimeout as sleep } from 'node:timers/promises';

const world = { effects: 0, sum: 0 };

export async function add({ amount, wait }) {
  if (wait) await sleep(wait);
  world.effects++;
  world.sum += amount;
  return { amount };
}

export async function remove({ amount }) {
  world.effects--;
  world.sum -= amount;
}

/** Lets the benchmark read this process's world and memory. The process ends with the benchmark. */
export function report() {
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  process.on('message', () => {
    const { user, system } = process.cpuUsage();
    const memory = { rss: process.memoryUsage.rss(), peak: process.resourceUsage().maxRSS * 1024 };
    process.send({ type: 'report', ...world, ...memory, cpu: (user + system) / 1000 });
  });
  process.send({ type: 'ready' });
}
