// Finds the store that a project uses.
import { readFileSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import type { Client } from '@temporalio/client';
import { type BlobStore, namesStore } from '../../contract/blobs.js';
import { TakebackError } from '../../contract/errors.js';
import { findHome, HOME_NAME } from '../project/home.js';
import { reserve, reserveConfigsIn } from '../project/reserved.js';
import { excerpt } from '../../contract/common/text.js';
import { FolderStore } from './folder.js';
import { ASIDE, COLLECTED, CONTENT, freshName, LATE, LISTS, PACKS, PARTIAL, PINS, SAVED } from './layout.js';

const NOTE = 'blobs.json';

function reservedFolder(path: string): FolderStore {
  // Its parts are named too, for a store whose folder is a toolkit's root.
  for (const part of ['.', CONTENT, LISTS, PACKS, PINS, SAVED, PARTIAL, ASIDE, LATE, COLLECTED])
    reserve('folder', join(path, part));
  return new FolderStore(path);
}

/** The store that a `blobs` setting names, for the project in `directory`. It reserves that project's own files. */
export function openStore(setting: string | BlobStore | undefined, directory: string): BlobStore {
  reserveConfigsIn(directory);
  const named = setting ?? `${HOME_NAME}/blobs`;
  if (namesStore(named)) return typeof named === 'string' ? reservedFolder(resolve(directory, named)) : named;
  throw new TakebackError(
    'usage',
    `blobs is ${excerpt(named, 80)}. Give a folder's path, or a store such as s3({ bucket }).`,
  );
}

/** Tells the clients of a project's embedded server, which load no config, which folder its worker uses. */
export async function noteStore(store: BlobStore, directory: string): Promise<void> {
  const draft = join(directory, freshName(HOME_NAME));
  const folder = store instanceof FolderStore ? relative(directory, store.location) : undefined;
  await writeFile(draft, JSON.stringify({ folder }));
  await rename(draft, join(directory, HOME_NAME, NOTE));
}

export function notedStore(directory: string): BlobStore | undefined {
  const home = findHome(directory) ?? resolve(directory, HOME_NAME);
  try {
    const { folder } = JSON.parse(readFileSync(join(home, NOTE), 'utf8')) as { folder?: string };
    return folder === undefined ? undefined : new FolderStore(resolve(dirname(home), folder));
  } catch {
    return undefined;
  }
}

export async function namespaceIdOf(client: Client): Promise<string> {
  const { namespaceInfo } = await client.workflowService.describeNamespace({ namespace: client.options.namespace });
  return namespaceInfo?.id ?? '';
}
