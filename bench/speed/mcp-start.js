// From the launch of an MCP server to the answer to its first write, with and without takeback, and the memory by then.
import { readdirSync, readFileSync } from 'node:fs';
import { launchMcp, mcpPlace, stopEmbedded } from './mcp-host.js';
import { figure, median, ratioRow, turnAbout } from './measure.js';

/** Memory is read after this many writes. */
const WRITES = 10;

const childrenOf = (pid) =>
  readdirSync(`/proc/${pid}/task`).flatMap(
    (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').match(/\d+/g) ?? [],
  );

/** The resident and proportional size, in MB, of a process and of each one that it started. Linux only. */
function memoryOf(pid) {
  const text = readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8');
  const [rss, pss] = [/^Rss: +(\d+)/m, /^Pss: +(\d+)/m].map((line) => (line.exec(text)[1] * 1024) / 1e6);
  return [{ rss, pss }, ...childrenOf(pid).flatMap(memoryOf)];
}

export async function mcpStart({ directory, rounds, sized }) {
  const project = mcpPlace(directory);
  const samples = [];

  async function firstWrite(wrapped) {
    // A server on another folder gets another saga, so no launch has more history to replay than the others.
    const place = { ...mcpPlace(directory), data: project.data };
    const start = performance.now();
    const server = await launchMcp('filesystem', place, { wrapped });
    try {
      await server.write();
      const time = performance.now() - start;
      if (wrapped && process.platform === 'linux') {
        for (let count = 1; count < WRITES; count++) await server.write();
        samples.push(memoryOf(server.pid));
      }
      return time;
    } finally {
      await server.close();
      // Otherwise the next launch would not be from cold.
      await stopEmbedded(place);
    }
  }

  const times = await turnAbout(
    () => firstWrite(true),
    () => firstWrite(false),
    { rounds, pairs: sized(2) },
  );
  const time = ratioRow('From launch to the first MCP write, against the bare server', times, 'ms', { atMost: 6 });
  if (samples.length === 0) return [time];
  const total = (size) => median(samples.map((processes) => processes.reduce((sum, one) => sum + one[size], 0)));
  const each = samples.at(-1).map(({ rss }) => Math.round(rss));
  const memory = {
    name: 'Memory of `takeback mcp`, with its server and Temporal',
    measured: `${figure(total('rss'))} MB resident (last run: ${each.join(' + ')}); ${figure(total('pss'))} MB proportional`,
    target: 'at most 400 MB',
    met: total('rss') <= 400,
  };
  return [time, memory];
}
