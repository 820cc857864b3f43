// A takeback worker with default settings, and for each root a workspace tool that rewrites one file.
import { writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { z } from 'takeback';
import { createLogger, startWorker } from 'takeback/worker';
import { workspace } from 'takeback/workspace';
import { report } from './world.js';

const { target, taskQueue, roots } = JSON.parse(process.argv[2]);
const tools = roots.map((root) =>
  workspace({ root, cacheDir: resolve('cache') }).tool({
    name: basename(root),
    input: z.object({ path: z.string(), text: z.string() }),
    run: ({ args }) => writeFile(join(root, args.path), args.text),
  }),
);

const worker = await startWorker({ tools, taskQueue }, { ...target, logger: createLogger({ level: 'error' }) });
process.on('message', () => process.send({ type: 'peak', bytes: process.resourceUsage().maxRSS * 1024 }));
report();
await worker.done;
