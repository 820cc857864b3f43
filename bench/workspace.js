// Times a call on 10,000 files against git, and measures the bytes that it stores and the memory that a 1 GiB file adds.
// Run `npm run build` first.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { cpus, devNull, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { workspace } from 'takeback/workspace';
import { blobsFor } from '../dist/platform/blobs/content.js';
import { FolderStore } from '../dist/platform/blobs/folder.js';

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
  return Number(((performance.now() - start) / 1000).toFixed(3));
}

async function hashOf(file) {
  const hash = createHash('sha256');
  for await (const piece of fs.createReadStream(file)) hash.update(piece);
  return hash.digest('hex');
}

const ROUNDS = 15;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const bytesIn = (...folders) =>
  folders
    .flatMap((folder) => fs.readdirSync(folder, { recursive: true }).map((name) => fs.statSync(join(folder, name))))
    .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);

function fill(base, from, to) {
  for (let index = from; index < to; index++) {
    fs.mkdirSync(join(base, `root/${index % 100}`), { recursive: true });
    fs.writeFileSync(join(base, `root/${index % 100}/${index}.txt`), randomBytes(2048));
  }
}

const changeOne = (root) => fs.writeFileSync(join(root, '0/0.txt'), randomBytes(2048));

/** As the engine does it: a checkpoint when the call is prepared, one just before it runs, and one after. */
async function call({ root, context, snapshot, after }) {
  const before = await snapshot(context);
  await snapshot(context);
  changeOne(root);
  await after({ ...context, before });
}

/** A checkpoint by git: a commit to a repository that lies beside the root. */
function gitCheckpoints(base, root) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_DIR: join(base, 'git'), GIT_WORK_TREE: root };
  const settings = ['user.name=bench', 'user.email=bench@example.com', 'gc.auto=0'].flatMap((each) => ['-c', each]);
  const git = (...args) => execFileSync('git', [...settings, ...args], { cwd: root, env });
  git('init', '-q');
  return () => [git('add', '-A'), git('commit', '-q', '--allow-empty', '-m', 'checkpoint')];
}

/** Each runs in a process of its own. */
const parts = {
  async first(base) {
    const { context, snapshot } = open(base);
    return seconds(() => snapshot(context));
  },
  async againstGit(base) {
    const space = open(base);
    const commit = gitCheckpoints(base, space.root);
    commit();
    const cold = await seconds(() => call(space));
    const [ours, git] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await seconds(() => call(space)));
      git.push(await seconds(() => [commit(), changeOne(space.root), commit()]));
    }
    return { cold, ours: median(ours), git: median(git) };
  },
  async stored(base) {
    const space = open(base);
    const size = () => bytesIn(join(base, 'blobs'), join(base, 'cache'));
    await call(space);
    const start = size();
    await call(space);
    return size() - start;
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
  const load = loadavg()[0].toFixed(1);
  console.log(`${cpus().length} cores (${cpus()[0].model}), load ${load}, Node ${process.version}`);
  fill(many, 0, 10_000);
  console.log(`10,000 files: first checkpoint ${inChild('first', many)} s`);
  const { cold, ours, git } = inChild('againstGit', many);
  console.log(
    `a call that changes one: ${ours} s; git ${git} s; ratio ${(ours / git).toFixed(1)}; in a new process ${cold} s`,
  );
  fill(many, 10_000, 20_000);
  console.log(`20,000 files: a call that changes one stores ${inChild('stored', many)} bytes`);

  const file = join(large, 'root/large');
  fs.mkdirSync(join(large, 'root'), { recursive: true });
  for (let written = 0; written < 1024; written++) fs.appendFileSync(file, randomBytes(MiB));
  const hash = await hashOf(file);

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
