// What a blob store holds since v2: trees and packs, saved copies, completion tokens and answers, and archived steps.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { deferred } from 'takeback';
import { files } from 'takeback/files';
import { workspace } from 'takeback/workspace';
import { expect } from 'vitest';
import { sha256 } from '../../../dist/contract/common/hash.js';
import { readArchive } from '../../../dist/platform/blobs/archive.js';
import { readCompletions } from '../../../dist/platform/blobs/completions.js';
import { readBlob, readCopies } from '../../../dist/platform/blobs/content.js';
import { contentName } from '../../../dist/platform/blobs/layout.js';
import { savedPins } from '../../../dist/platform/blobs/saved.js';
import { readToken } from '../../../dist/platform/blobs/tokens.js';
import { reaches, unique } from '../harness.js';
import { archiveAll, NOTHING } from './scenarios-v2.js';
import { readMovedTo, scratch, storeIn, undoStep } from './stored.js';

/** Enough small files for a pack. */
const PAGES = Object.fromEntries(Array.from({ length: 70 }, (_, n) => [`site/pages/${n}.txt`, `Page ${n}.\n`]));
const DRAFT = 'A draft that was undone.\n';
const ANSWER = { result: { id: 'paid' } };

/** It reads none of this machine's settings. */
function git(root, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' };
  const author = ['-c', 'user.name=Ana', '-c', 'user.email=ana@example.com'];
  return execFileSync('git', [...author, ...args], { cwd: join(root, 'site'), env, encoding: 'utf8' });
}

const clearTool = ({ root, folder }) =>
  workspace({ root, cacheDir: join(folder, 'cache') }).tool({
    name: 'clear',
    run: () => rmSync(join(root, 'site'), { recursive: true }),
  });

/** `store` runs sagas with `tools`, and resolves to what `expectMoreToOpen` needs in `more.json`. */
export function moreToStore() {
  const world = scratch(PAGES);
  git(world.root, 'init', '--template=', '--initial-branch=main');
  git(world.root, 'add', 'pages/0.txt');
  git(world.root, 'commit', '--message=First page');
  let token;
  const run = ({ completionToken }) => ((token = completionToken), deferred({ within: '1h' }));
  const drafts = files({ root: scratch().root, name: 'drafts' });

  async function store(takeback) {
    const cleared = await (await takeback.start([{ tool: 'clear' }])).wait();

    const paying = await takeback.start([{ tool: 'pay' }]);
    await reaches(paying, ({ steps }) => steps[0]?.attempts[0]?.deferred);
    await takeback.complete(token, ANSWER);
    const paid = await paying.wait({ until: 'end' });

    const live = await takeback.open(unique('chat'), { agent: 'bot' });
    const undone = await live.call('drafts.write', { path: 'draft.txt', content: DRAFT });
    await live.undo();
    await live.turn('Keep this');
    await live.call(NOTHING.name, { name: 'archived' });
    const { archive } = (await archiveAll(takeback, live)).live;
    return {
      cleared,
      completion: { token, saga: paid.id, key: paid.steps[0].key },
      saved: { saga: live.id, step: undone.id },
      archive: archive.index,
    };
  }
  return { tools: [clearTool(world), ...drafts, NOTHING, { ...NOTHING, name: 'pay', run }], store };
}

/** `from` holds `more.json` and `blobs/`. */
export async function expectMoreToOpen(from, keys) {
  const { folder, root } = scratch();
  const { store } = storeIn(from, folder, keys);
  const { namespaceId, cleared, completion, saved, archive } = readMovedTo(root, join(from, 'more.json'));

  // So the files can come only from a pack, by way of a tree.
  expect(cleared.steps[0].before).toHaveProperty('tree');
  expect(readdirSync(join(from, 'blobs', 'packs'))).not.toEqual([]);
  expect(Object.values(PAGES).filter((text) => existsSync(join(from, 'blobs', contentName(sha256(text)))))).toEqual([]);
  await undoStep(cleared.steps[0], [clearTool({ root, folder })], store, { namespaceId, saga: cleared.id });
  for (const [path, text] of Object.entries(PAGES)) expect(readFileSync(join(root, path), 'utf8')).toBe(text);
  expect(git(root, 'log', '--format=%s', '--name-only', 'main')).toBe('First page\n\npages/0.txt\n');

  const { token, ...address } = completion;
  expect(await readToken(store, token)).toEqual(address);
  expect(await readCompletions(store, address.key)).toEqual([ANSWER]);

  const [{ list }] = await savedPins(store, saved.saga, saved.step);
  const [copy] = (await readCopies(store, list)).files;
  expect([copy.path, String(await readBlob(store, copy.content))]).toEqual(['draft.txt', DRAFT]);

  expect((await readArchive(store, archive)).steps).toMatchObject([{ state: 'confirmed', args: { name: 'archived' } }]);
}
