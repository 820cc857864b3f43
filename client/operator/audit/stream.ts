import { excerpt } from '../../../contract/common/text.js';
import { unlessNotFound } from '../../link.js';
import { earlierRunsOf, readHead } from './earlier-runs.js';
import { AUDIT_FORMAT, type AuditRecord } from './records.js';
import { type AuditRequest, recordsOf } from './saga.js';

/** How many sagas' histories are read, and kept in memory, at a time. */
const AT_ONCE = 8;

/**
 * The sagas that may have records in the selection, the oldest first. Runs that continued as new count too: a saga
 * that does so while the pages are read would otherwise be on none of them.
 */
async function candidates({ link, selection: { agent, since, until } }: AuditRequest): Promise<string[]> {
  const starts = new Map<string, string>();
  for (const { saga, startedAt, summary } of await link.backend.listRuns({ since })) {
    if (summary && ((agent && summary.agent !== agent) || (until && summary.startedAt > until))) continue;
    const start = summary?.startedAt ?? startedAt;
    if (start <= (starts.get(saga) ?? start)) starts.set(saga, start);
  }
  return [...starts].sort(([, a], [, b]) => a.localeCompare(b)).map(([id]) => id);
}

async function* entries(request: AuditRequest): AsyncGenerator<AuditRecord> {
  const { link, selection } = request;
  const ids = selection.sagas ?? (await candidates(request));
  for (let start = 0; start < ids.length; start += AT_ONCE) {
    const batch = ids.slice(start, start + AT_ONCE);
    const heads = await Promise.all(
      batch.map((id) => (selection.sagas ? readHead(link, id) : unlessNotFound(readHead(link, id)))),
    );
    for (const [index, saga] of batch.entries()) {
      const found = heads[index];
      if (!found)
        yield { type: 'gap', saga, reason: `Temporal lists the saga ${excerpt(saga)}, but no longer has its history` };
      else if (!selection.agent || found.head.agent === selection.agent)
        yield* recordsOf(await earlierRunsOf(link, found.head, found.log), request);
    }
  }
}

/** Only a stream that was read to its end, with no error, has an `end` record. */
export async function* auditRecords(request: AuditRequest): AsyncGenerator<AuditRecord> {
  const counts = { sagas: 0, records: 0, gaps: 0 };
  for await (const record of entries(request)) {
    counts.records++;
    if (record.type === 'saga') counts.sagas++;
    if (record.type === 'gap') counts.gaps++;
    yield record;
  }
  const { namespace } = request.link.target;
  yield {
    type: 'end',
    format: AUDIT_FORMAT,
    at: new Date(request.link.backend.now()).toISOString(),
    namespace,
    filter: request.selection,
    ...counts,
  };
}
