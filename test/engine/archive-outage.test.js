// An archive that the blob store cannot find may only be on a volume that is not mounted.
import { MockActivityEnvironment } from '@temporalio/testing';
import { expect, test } from 'vitest';
import { carryOverTo } from '../../dist/activities/archive.js';
import { FolderStore } from '../../dist/blobs/folder.js';
import { scratch } from '../blobs/folder.js';

const archive = { steps: 7, certain: true, range: [1, 7], index: { $blob: '0'.repeat(64), bytes: 1 } };
const ledger = { id: 'chat', status: 'running', steps: [], gates: [], decisions: [], live: { archive, undos: [] } };

const loadAfter = (minutes) =>
  new MockActivityEnvironment({ scheduledTimestampMs: 0, currentAttemptScheduledTimestampMs: minutes * 60_000 }).run(
    carryOverTo,
    { store: new FolderStore(scratch()), namespaceId: 'namespace' },
    ledger,
  );

test('a saga waits an hour for a missing archive, and then says that those effects stay', async () => {
  await expect(loadAfter(59)).rejects.toThrow(/is missing/);
  expect((await loadAfter(61)).ledger.live.retired).toMatchObject({ effects: 7, causes: { lost: 7 } });
});
