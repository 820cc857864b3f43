// Which store a project uses, and whose pins a server answers for.
import { resolve } from 'node:path';
import type { Client } from '@temporalio/client';
import type { BlobStore } from '../contract/blobs.js';
import { HOME_NAME } from '../contract/lease.js';
import { FolderStore } from './folder.js';

/** The store that a config's `blobs` names, for the project in `directory`. */
export function openStore(named: string | BlobStore | undefined, directory: string): BlobStore {
  return typeof named === 'object' ? named : new FolderStore(resolve(directory, named ?? `${HOME_NAME}/blobs`));
}

export async function namespaceIdOf(client: Client): Promise<string> {
  const { namespaceInfo } = await client.workflowService.describeNamespace({ namespace: client.options.namespace });
  return namespaceInfo?.id ?? '';
}
