// Opens what a saga left outside Temporal, and undoes its steps from that alone.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { files } from 'takeback/files';
import { verifyIncident } from 'takeback/operator';
import { workspace } from 'takeback/workspace';
import { expect, onTestFinished } from 'vitest';
import { collect } from '../../../dist/platform/blobs/collect.js';
import { blobsFor } from '../../../dist/platform/blobs/content.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';
import { sealedStore } from '../../../dist/platform/blobs/sealed.js';
import { unpackValue } from '../../../dist/platform/blobs/values.js';
import { readKeys } from '../../../dist/platform/codec/keys.js';

export const WORLD = { 'notes.txt': 'A line of the notes.\n'.repeat(50), 'tree/leaf.txt': 'A leaf.\n' };
export const LARGE = 'é😀 '.repeat(3000);

export const STEPS = [
  { tool: 'large' },
  { tool: 'files.delete', args: { path: 'notes.txt' } },
  { tool: 'workspace.delete_tree', args: { path: 'tree' } },
];

export function scratch(world = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-stored-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const root = join(folder, 'world');
  mkdirSync(root);
  for (const [path, text] of Object.entries(world)) {
    mkdirSync(join(root, path, '..'), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const tree = workspace({ root, cacheDir: join(folder, 'cache') }).deleteTree();
  return {
    folder,
    root,
    tools: [{ name: 'large', reversibility: 'read', run: () => LARGE }, ...files({ root }), tree],
  };
}

/** A copy of the blob store in `from`, so that a test may write to it. */
export function storeIn(from, folder, keys) {
  cpSync(join(from, 'blobs'), join(folder, 'blobs'), { recursive: true });
  const plain = new FolderStore(join(folder, 'blobs'));
  return { plain, store: sealedStore(plain, readKeys(keys)) };
}

/** An undo refuses a folder other than the one that its call was made in, so each `root` becomes this one. */
export const readMovedTo = (root, file) =>
  JSON.parse(readFileSync(file, 'utf8'), (name, value) => (name === 'root' ? root : value));

export async function undoStep({ id, tool, args, key, result, before, after }, tools, store, owner) {
  const blobs = blobsFor(store, { ...owner, step: id });
  const time = { signal: AbortSignal.timeout(30_000), notAfter: new Date(Date.now() + 30_000) };
  const context = { args, result, before, after, key: `${key}-undo`, forwardKey: key, force: false, blobs, ...time };
  await tools.find(({ name }) => name === tool).undo(context);
}

/** `from` holds `ledger.json`, `incident.jsonl` and `blobs/`. */
export async function expectToOpen(from, keys) {
  const { folder, root, tools } = scratch();
  const { plain, store } = storeIn(from, folder, keys);
  const { namespaceId, ledger } = readMovedTo(root, join(from, 'ledger.json'));

  const collected = await collect(plain, { namespaceId, of: async () => () => true }, { grace: 0 });
  expect(collected).toMatchObject({ expired: { blobs: 0 }, doubts: [], sagasElsewhere: 0 });
  expect(await unpackValue(store, ledger.steps[0].result)).toBe(LARGE);
  expect(await verifyIncident(join(from, 'incident.jsonl'))).toMatchObject({ intact: true });

  for (const step of ledger.steps.slice(1).reverse())
    await undoStep(step, tools, store, { namespaceId, saga: ledger.id });
  for (const [path, text] of Object.entries(WORLD)) expect(readFileSync(join(root, path), 'utf8')).toBe(text);
}
