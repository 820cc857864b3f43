// A live call that changes one file of a large workspace, against git's two checkpoints in a shadow repository.
import { strict as assert } from 'node:assert';
import { execFile } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { devNull } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { connect } from 'takeback/client';
import { end, launch, messageFrom } from '../processes.js';
import { figure, median, ratioRow, timed, turnAbout } from './measure.js';
import { Rig } from './rig.js';

const CHANGED = '0/0.txt';
const newText = () => randomBytes(1024).toString('hex');

/** Files of 2 KiB, 100 to a folder. */
function fill(root, count) {
  for (let index = 0; index < count; index++) {
    const folder = join(root, `${Math.floor(index / 100)}`);
    if (index % 100 === 0) fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(join(folder, `${index}.txt`), newText());
  }
  return root;
}

const bytesIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .map((name) => fs.statSync(join(folder, name)))
    .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);

/** Returns a function that times a commit, the change and another commit. */
async function shadowOf(root) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_DIR: `${root}.git`, GIT_WORK_TREE: root };
  const settings = ['user.name=bench', 'user.email=bench@example.com', 'gc.auto=0'].flatMap((each) => ['-c', each]);
  const git = (...args) => promisify(execFile)('git', [...settings, ...args], { cwd: root, env });
  const commit = () => git('add', '-A').then(() => git('commit', '-q', '--allow-empty', '-m', 'checkpoint'));
  await git('init', '-q');
  return () =>
    timed(async () => {
      await commit();
      fs.writeFileSync(join(root, CHANGED), newText());
      await commit();
    });
}

/** Runs `use` with a new worker, which has made a few calls in a workspace of one file. */
async function withWorker(rig, roots, use) {
  const directory = fs.mkdtempSync(join(rig.directory, 'worker-'));
  const tiny = fill(`${directory}-tiny`, 1);
  const [{ target }, taskQueue, blobs] = [rig, `queue-${randomUUID()}`, join(directory, '.takeback', 'blobs')];
  const settings = { target, taskQueue, roots: [tiny, ...roots] };
  const worker = launch(new URL('workspace-worker.js', import.meta.url), settings, { name: 'worker', directory });
  await messageFrom(worker, 'ready');
  const client = await connect({ ...target, taskQueue, blobs });
  try {
    const live = await client.open(randomUUID(), { agent: 'bench' });
    async function call(root) {
      const [args, file] = [{ path: CHANGED, text: newText() }, join(root, CHANGED)];
      const time = await timed(() => live.call(basename(root), args));
      assert.equal(fs.readFileSync(file, 'utf8'), args.text);
      return time;
    }
    async function checkUndo(root) {
      const before = fs.readFileSync(join(root, CHANGED), 'utf8');
      await call(root);
      await live.undo();
      assert.equal(fs.readFileSync(join(root, CHANGED), 'utf8'), before);
    }
    const peak = async () => (worker.send('report'), (await messageFrom(worker, 'peak')).bytes);
    for (let turn = 0; turn < 5; turn++) await call(tiny);
    return await use({ call, checkUndo, peak, tiny, stored: () => bytesIn(blobs) });
  } finally {
    await client.disconnect();
    await end([worker]);
  }
}

async function againstGit(rig, { rounds, sized }) {
  const roots = Array.from({ length: rounds }, (_, round) => join(rig.directory, `round-${round}`));
  for (const root of roots) fill(root, sized(10_000));
  return withWorker(rig, roots, async ({ call, checkUndo, tiny }) => {
    const [ours, theirs] = [[], []];
    let git;
    for (const root of roots) {
      git = await shadowOf(root);
      ours.push(await call(root));
      theirs.push(await git());
    }
    const first = { ours: median(ours), theirs: median(theirs), ratios: ours.map((time, at) => time / theirs[at]) };
    const later = await turnAbout(() => call(roots.at(-1)), git, { rounds, pairs: 7 });
    const floor = await turnAbout(() => call(tiny), git, { rounds, pairs: 3 });
    await checkUndo(roots.at(-1));
    return [
      ratioRow(`A workspace call on ${figure(sized(10_000))} files, against git`, later, 'ms', { atMost: 3 }),
      ratioRow('The first such call', first, 'ms', { atMost: 1.2 }),
      ratioRow('The same call in a workspace of one file, against that time of git', floor, 'ms'),
    ];
  });
}

async function bySize(rig, { rounds, sized }) {
  const counts = [sized(20_000), sized(100_000)];
  const [small, large] = counts.map((count, at) => fill(join(rig.directory, `size-${at}`), count));
  return withWorker(rig, [small, large], async ({ call, checkUndo, peak, stored }) => {
    await call(small);
    const start = stored();
    for (let turn = 0; turn < 5; turn++) await call(small);
    const bytes = (stored() - start) / 5;
    await call(large);
    const perFile = (root, count) => async () => ((await call(root)) * 1000) / count;
    const times = await turnAbout(perFile(large, counts[1]), perFile(small, counts[0]), { rounds, pairs: 2 });
    await checkUndo(large);
    const memory = await peak();
    const [few, many] = counts.map(figure);
    return [
      { name: `Blobs that a call adds, at ${few} files`, ...under(bytes / 1e3, 100, 'kB') },
      ratioRow(`A call's time for each file at ${many}, against ${few}`, times, 'µs', { atMost: 1.3 }),
      { name: "The worker's peak memory, with both workspaces", ...under(memory / 1e6, 600, 'MB') },
    ];
  });
}

function under(value, limit, unit) {
  return { measured: `${figure(value)} ${unit}`, target: `under ${limit} ${unit}`, met: value < limit };
}

export const workspace = (settings) =>
  Rig.use(settings.directory, async (rig) => [...(await againstGit(rig, settings)), ...(await bySize(rig, settings))]);
