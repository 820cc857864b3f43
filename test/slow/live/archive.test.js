// A live saga with more undoable steps than its ledger holds, on a real server and real files.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { files } from 'takeback/files';
import { expect, onTestFinished, test, vi } from 'vitest';
import { collect } from '../../../dist/platform/blobs/collect.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';
import { namespaceIdOf } from '../../../dist/platform/blobs/locate.js';
import { needsIn } from '../../../dist/platform/blobs/needs.js';
import { folderWith } from '../../support/embedded/processes.js';
import { newKey, newNamespace } from '../../support/secrets/search.js';
import { serve, unique } from '../../support/harness.js';

const LONG = { timeout: 300_000 };
const stepsOf = (entries) => entries.map(({ step }) => step);
const ids = (from, to) => Array.from({ length: from - to + 1 }, (_, index) => `step-${from - index}`);

async function openSite(config) {
  const [root, blobs, agent, id] = [folderWith(), folderWith(), unique('bot'), unique('chat')];
  writeFileSync(join(root, 'a.txt'), 'ORIGINAL');
  const served = await serve({ tools: files({ root }), blobs, ...config }, { namespace: await newNamespace() });
  const open = () => served.takeback.open(id, { agent });
  const live = await open();
  return {
    ...served,
    ...{ live, open, agent, root, blobs },
    read: () => readFileSync(join(root, 'a.txt'), 'utf8'),
    write: (path, content) => live.call('files.write', { path, content }, { callId: content }),
  };
}

test(
  'undo all brings back the original after 110 writes, across new runs, reopening and collection',
  LONG,
  async () => {
    vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '400');
    onTestFinished(() => vi.unstubAllEnvs());
    const { takeback, ops, live, open, root, blobs, read, write } = await openSite({
      encryptionKeys: newKey('k'.repeat(32)),
    });
    await write('pricing.txt', 'first');
    await write('about.txt', 'second');
    for (let version = 1; version <= 110; version++) await write('a.txt', `v${version}`);
    await live.close();
    await open();

    const { temporal } = takeback;
    const head = await live.ledger();
    expect([head.steps.length, head.live.archive]).toEqual([112, undefined]);
    const watched = (await takeback.get(live.id).watch().next()).value;
    expect([watched.steps.length, watched.live.archive.steps]).toEqual([100, 12]);

    const needs = needsIn(temporal, await namespaceIdOf(temporal));
    expect((await collect(new FolderStore(blobs), needs, { grace: 0 })).doubts).toEqual([]);
    const stored = readdirSync(blobs, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    for (const { parentPath, name } of stored)
      expect(readFileSync(join(parentPath, name), 'utf8')).not.toContain('pricing');

    expect(stepsOf(await live.undoable())).toEqual(ids(112, 1));
    expect((await live.step('step-3')).message).toContain('it can be undone');
    expect((await live.wait('step-3')).state).toBe('confirmed');
    await expect(write('a.txt', 'v1')).rejects.toThrow('already taken as step-3');
    expect((await live.undo({ step: 'step-3' })).message).toContain('a later step');
    expect(stepsOf((await live.undo({ matching: 'pricing' })).undone)).toEqual(['step-1']);

    const { undone, kept } = await live.undo({ all: true });
    expect([stepsOf(undone), kept]).toEqual([ids(112, 2), []]);
    expect([read(), readdirSync(root)]).toEqual(['ORIGINAL', ['a.txt']]);

    const audited = { call: [], undo: [], gap: [] };
    for await (const { type, step } of ops.audit({ saga: live.id })) audited[type]?.push(step);
    const each = ids(112, 1).sort();
    expect([audited.call.sort(), audited.undo.sort(), audited.gap]).toEqual([each, each, []]);
  },
);

test('undo --agent unwinds the archive of a closed saga, and reports every step', LONG, async () => {
  const { ops, live, open, agent, root, write } = await openSite();
  for (let round = 0; round < 21; round++)
    await Promise.all([1, 2, 3, 4, 5].map((n) => write(`${round}-${n}.txt`, `${round}-${n}`)));
  await live.close();
  await open();
  await live.close();

  const report = await ops.undoAgent({ agent, since: '1h', by: 'Ana' });
  expect(readdirSync(root)).toEqual(['a.txt']);
  expect([stepsOf(report.undone).sort(), report.remaining, report.gaps]).toEqual([ids(105, 1).sort(), [], []]);
  expect(await live.ledger()).toMatchObject({ status: 'undone', remaining: [] });
});
