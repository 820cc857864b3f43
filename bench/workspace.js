// Times checkpoints of 10,000 files, and measures the memory that a 1 GiB file adds. Run `npm run build` first.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { workspace } from 'takeback/workspace';
import { blobsFor } from '../dist/blobs/content.js';
import { FolderStore } from '../dist/blobs/folder.js';

const MiB = 1024 * 1024;

function open(base) {
  const root = join(base, 'root');
  const blobs = blobsFor(new FolderStore(join(base, 'blobs')), { namespaceId: 'bench', saga: 'bench' });
  const context = { blobs, signal: new AbortController().signal, notAfter: new Date(Date.now() + 3_600_000) };
  return { root, context, ...workspace({ root, cacheDir: join(base, 'cache') }).checkpoints };
}

async function seconds(work) {
  const start = performance.now();
  await work();
  return Number(((performance.now() - start) / 1000).toFixed(2));
}

async function hashOf(file) {
  const hash = createHash('sha256');
  for await (const piece of fs.createReadStream(file)) hash.update(piece);
  return hash.digest('hex');
}

/** Each runs in a process of its own. */
const parts = {
  async checkpoints(base) {
    const { root, context, snapshot } = open(base);
    const timed = () => {
      fs.writeFileSync(join(root, '0/0.txt'), randomBytes(2048));
      return seconds(() => snapshot(context));
    };
    return [await timed(), await timed()];
  },
  async memory(base) {
    const { root, context, snapshot, after, undo } = open(base);
    const rss = process.memoryUsage.rss();
    let before;
    const checkpoint = await seconds(async () => (before = await snapshot(context)));
    fs.rmSync(join(root, 'large'));
    const left = await after({ ...context, before });
    const restore = await seconds(() => undo({ ...context, before, after: left, forwardKey: 'bench' }));
    return { checkpoint, restore, added: Math.round((process.resourceUsage().maxRSS * 1024 - rss) / 1e6) };
  },
};

const inChild = (part, base) =>
  JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), part, base]));

async function main(top) {
  const [many, large] = [join(top, 'many'), join(top, 'large')];
  for (let index = 0; index < 10_000; index++) {
    fs.mkdirSync(join(many, `root/${index % 100}`), { recursive: true });
    fs.writeFileSync(join(many, `root/${index % 100}/${index}.txt`), randomBytes(2048));
  }
  const file = join(large, 'root/large');
  fs.mkdirSync(join(large, 'root'), { recursive: true });
  for (let written = 0; written < 1024; written++) fs.appendFileSync(file, randomBytes(MiB));
  const hash = await hashOf(file);

  const load = loadavg()[0].toFixed(1);
  console.log(`${cpus().length} cores (${cpus()[0].model}), load ${load}, Node ${process.version}`);
  const [first, second] = inChild('checkpoints', many);
  const [inNewProcess] = inChild('checkpoints', many);
  console.log(`10,000 files: first checkpoint ${first} s; one changed ${second} s; in a new process ${inNewProcess} s`);
  const { checkpoint, restore, added } = inChild('memory', large);
  assert.equal(await hashOf(file), hash);
  console.log(`1 GiB file: checkpoint ${checkpoint} s; restore ${restore} s; peak memory added ${added} MB`);
}

const [part, base] = process.argv.slice(2);
if (part) console.log(JSON.stringify(await parts[part](base)));
else {
  const top = fs.mkdtempSync(join(tmpdir(), 'takeback-bench-'));
  await main(top).finally(() => fs.rmSync(top, { recursive: true }));
}
