import { excerpt } from '../../../contract/common/text.js';
import { TakebackError } from '../../../contract/errors.js';
import { mayHaveAgent } from '../../../contract/ledger/origin.js';
import { resolveId } from '../../branches.js';
import { type Link, unlessNotFound } from '../../link.js';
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
    if (summary && ((agent && !mayHaveAgent(summary, agent)) || (until && summary.startedAt > until))) continue;
    const start = summary?.startedAt ?? startedAt;
    if (start <= (starts.get(saga) ?? start)) starts.set(saga, start);
  }
  return [...starts].sort(([, a], [, b]) => a.localeCompare(b)).map(([id]) => id);
}

/** For each root, the branches that were named. It has no list if it was named itself. */
async function byRoot(link: Link, ids: string[]): Promise<Map<string, string[] | undefined>> {
  const roots = new Map<string, string[] | undefined>();
  for (const id of ids) {
    const { root, branch } = await resolveId(link, id);
    const isWhole = branch === undefined || (roots.has(root) && !roots.get(root));
    roots.set(root, isWhole ? undefined : [...(roots.get(root) ?? []), branch]);
  }
  return roots;
}

async function* entries(request: AuditRequest): AsyncGenerator<AuditRecord> {
  const { link, selection } = request;
  const { agent } = selection;
  const named = selection.sagas && (await byRoot(link, selection.sagas));
  const ids = named ? [...named.keys()] : await candidates(request);
  for (let start = 0; start < ids.length; start += AT_ONCE) {
    const batch = ids.slice(start, start + AT_ONCE);
    const heads = await Promise.all(
      batch.map((id) => (selection.sagas ? readHead(link, id) : unlessNotFound(readHead(link, id)))),
    );
    for (const [index, saga] of batch.entries()) {
      const found = heads[index];
      if (!found)
        yield { type: 'gap', saga, reason: `Temporal lists the saga ${excerpt(saga)}, but no longer has its history` };
      else if (!agent || mayHaveAgent({ agent: found.head.agent, subAgents: found.head.live?.agents }, agent)) {
        const [history, branches] = [await earlierRunsOf(link, found.head, found.log), named?.get(saga)];
        const unknown = branches?.find((id) => !history.branches.has(id));
        if (unknown) throw new TakebackError('not-found', `Saga ${saga} has no branch ${excerpt(unknown, 300)}.`);
        yield* recordsOf(history, request, { branches, subAgent: found.head.agent === agent ? undefined : agent });
      }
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
