import { linkOf, type Takeback } from '../../takeback.js';
import { Chain, INCIDENT_FORMAT } from './chain.js';
import { writeWhole } from './file.js';
import { type AuditFilter, readFilter } from './filter.js';
import { type AuditFormat, auditLines } from './lines.js';
import type { AuditRecord, EndRecord } from './records.js';
import { auditRecords } from './stream.js';

interface ExportOptions extends AuditFilter {
  /** Stops the export, and leaves no file. */
  signal?: AbortSignal;
}

/** These read Temporal's history, and need no worker. A file appears only once it is whole, and never replaces another. */
export interface Audit {
  /** Each saga's records, the oldest saga first, and last an `end` record. */
  audit(filter?: AuditFilter): AsyncGenerator<AuditRecord>;
  exportAudit(file: string, options?: ExportOptions & { format?: AuditFormat }): Promise<EndRecord>;
  /** Writes a hash-chained copy, with snapshots. Keep `head` somewhere else. */
  exportIncident(file: string, options?: ExportOptions): Promise<EndRecord & { head: string }>;
}

export function audit(takeback: Takeback): Audit {
  const link = linkOf(takeback);
  const read = (filter: AuditFilter = {}): AsyncGenerator<AuditRecord> =>
    auditRecords({ link, selection: readFilter(filter, link.backend.now()), snapshots: filter.snapshots === true });

  async function write(
    file: string,
    { signal, ...filter }: ExportOptions,
    toLines: (records: AsyncIterable<AuditRecord>) => AsyncIterable<string>,
  ): Promise<EndRecord> {
    const records = read(filter);
    let last: AuditRecord | undefined;
    async function* noted(): AsyncGenerator<AuditRecord> {
      for await (last of records) yield last;
    }
    await writeWhole(file, toLines(noted()), signal);
    return last as EndRecord;
  }

  return {
    audit: read,
    exportAudit: (file, { format, ...options } = {}) => write(file, options, (records) => auditLines(records, format)),
    async exportIncident(file, options = {}) {
      const chain = new Chain();
      const end = await write(file, { snapshots: true, ...options }, async function* (records) {
        yield chain.add({ type: 'incident', format: INCIDENT_FORMAT, at: new Date(link.backend.now()).toISOString() });
        for await (const record of records) yield chain.add(record);
      });
      return { ...end, head: chain.head };
    },
  };
}
