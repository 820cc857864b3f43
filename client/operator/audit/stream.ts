import { TakebackError } from '../../../contract/errors.js';
import { excerpt } from '../../../contract/text.js';
import { isNotFound } from '../../../platform/history/fetch.js';
import { type Link, reach } from '../../link.js';
import { candidates } from './find.js';
import { pastOf, readHead } from './past.js';
import { AUDIT_FORMAT, type AuditRecord } from './records.js';
import { type Reading, recordsOf } from './saga.js';

type Head = Awaited<ReturnType<typeof readHead>>;

/** How many sagas' histories are read, and held, at a time. */
const AT_ONCE = 8;
const LIST_TIME = 600_000;

async function headIfKept(link: Link, id: string): Promise<Head | undefined> {
  try {
    return await readHead(link, id);
  } catch (error) {
    if (isNotFound(error) || (error instanceof TakebackError && error.code === 'not-found')) return undefined;
    throw error;
  }
}

async function* entries(reading: Reading): AsyncGenerator<AuditRecord> {
  const { link, selection } = reading;
  const ids = selection.sagas ?? (await reach(link, () => candidates(link.client, selection), LIST_TIME));
  for (let start = 0; start < ids.length; start += AT_ONCE) {
    const batch = ids.slice(start, start + AT_ONCE);
    const heads = await Promise.all(batch.map((id) => (selection.sagas ? readHead : headIfKept)(link, id)));
    for (const [index, saga] of batch.entries()) {
      const found = heads[index];
      if (!found)
        yield { type: 'gap', saga, reason: `Temporal lists the saga ${excerpt(saga)}, but no longer has its history` };
      else if (!selection.agent || found.head.agent === selection.agent)
        yield* recordsOf(await pastOf(link, found.head, found.log), reading);
    }
  }
}

/** Only a stream that was read to its end, with no error, has an `end` record. */
export async function* auditRecords(reading: Reading): AsyncGenerator<AuditRecord> {
  const counts = { sagas: 0, records: 0, gaps: 0 };
  for await (const record of entries(reading)) {
    counts.records++;
    if (record.type === 'saga') counts.sagas++;
    if (record.type === 'gap') counts.gaps++;
    yield record;
  }
  const { namespace } = reading.link.target;
  yield {
    type: 'end',
    format: AUDIT_FORMAT,
    at: new Date().toISOString(),
    namespace,
    filter: reading.selection,
    ...counts,
  };
}
