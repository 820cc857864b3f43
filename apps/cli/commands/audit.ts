import { type AuditFilter, readFilter } from '../../../client/operator/audit/filter.js';
import { type AuditFormat, auditLines } from '../../../client/operator/audit/lines.js';
import type { AuditRecord, EndRecord } from '../../../client/operator/audit/records.js';
import { verifyIncident } from '../../../client/operator/audit/verify.js';
import { operator } from '../../../client/operator/index.js';
import { TakebackError } from '../../../contract/errors.js';
import { oneLine, plural } from '../../../contract/common/text.js';
import { EXIT } from '../exit.js';
import { catchInterrupts, reportAborted, interrupted } from '../interrupt.js';
import { flush, print, printJson, warn } from '../output.js';
import { plainCommand } from '../render/command.js';
import { bold, dim, green, red, yellow } from '../render/style.js';
import { type Options, withClient } from '../session.js';

interface AuditOptions extends Options, AuditFilter {
  json?: boolean;
  format?: AuditFormat;
  output?: string;
  incident?: string;
  verify?: string;
  head?: string;
}

const contents = ({ records, sagas }: EndRecord): string => `${plural(records, 'record')} of ${plural(sagas, 'saga')}`;
const gapNote = ({ gaps }: EndRecord): string =>
  `It has ${plural(gaps, 'gap')}: each record of type "gap" says what could no longer be read.`;

async function verify(file: string, head: string | undefined): Promise<number> {
  const verdict = await verifyIncident(file, { head });
  printJson(verdict);
  if (!verdict.intact) {
    print(`${oneLine(file)} is ${bold(red('not intact'))}. ${verdict.message}`);
    return EXIT.failed;
  }
  const { end } = verdict;
  print(
    `${oneLine(file)} is ${green('intact')}: ${oneLine(`${contents(end)}, exported at ${end.at}`)}.`,
    end.gaps > 0 ? yellow(oneLine(gapNote(end))) : [],
    `Head: ${verdict.head}`,
    head === undefined
      ? dim(
          'Anyone can rewrite a copy and hash it again. Compare this head with the one that you kept, or give --head.',
        )
      : 'That is the head that you gave.',
  );
  return EXIT.ok;
}

/** Returns nothing if the reader left, or the person stopped it, before the end. */
async function toStdout(records: AsyncIterable<AuditRecord>, format?: AuditFormat): Promise<EndRecord | undefined> {
  let last: AuditRecord | undefined;
  async function* noted(): AsyncGenerator<AuditRecord> {
    for await (last of records) yield last;
  }
  let readerLeft = false;
  process.stdout.once('error', () => (readerLeft = true));
  try {
    for await (const line of auditLines(noted(), format)) {
      if (interrupted.aborted || readerLeft) return undefined;
      print(line);
      await flush();
    }
  } catch (error) {
    if (last) warn('The export is cut short, and has no "end" record.');
    throw error;
  }
  return last as EndRecord;
}

export default async function audit(options: AuditOptions): Promise<number> {
  const { saga, agent, since, until, snapshots, output, incident, head } = options;
  if (options.verify !== undefined) return verify(options.verify, head);
  if (head !== undefined) throw new TakebackError('usage', '--head goes with --verify FILE.');
  const file = incident ?? output;
  if (options.json && file === undefined)
    throw new TakebackError('usage', 'An export is many JSON documents. Leave out --json, or give --output FILE.');
  const filter = { saga, agent, since, until, ...(snapshots && { snapshots }) };
  // A bad filter is refused before a server is started.
  readFilter(filter);
  const format = options.format ?? (/\.csv$/i.test(output ?? '') ? 'csv' : 'jsonl');

  const end: (EndRecord & { head?: string }) | undefined = await withClient(options, async ({ takeback }) => {
    const ops = operator(takeback);
    catchInterrupts();
    if (file === undefined) return toStdout(ops.audit(filter), format);
    const settings = { ...filter, signal: interrupted };
    const written =
      incident === undefined ? ops.exportAudit(file, { ...settings, format }) : ops.exportIncident(file, settings);
    return written.catch((error: unknown) => {
      if (interrupted.aborted) return undefined;
      if (!(error instanceof TakebackError && error.code === 'usage')) warn(oneLine(`${file} was not written.`));
      throw error;
    });
  });
  if (!end && !interrupted.aborted) return EXIT.failed;
  if (!end)
    return reportAborted(
      file === undefined ? 'Stopped. The export has no "end" record.' : 'Stopped. No file was written.',
    );

  printJson({ file, ...end });
  if (file !== undefined) print(`Wrote ${contents(end)} to ${oneLine(file)}.`);
  if (end.head) {
    const check = plainCommand('audit', undefined, '--verify', file ?? '', '--head', end.head);
    print(
      `Head: ${bold(end.head)}`,
      dim('Keep the head where whoever can edit the file cannot. To check the copy:'),
      `  ${check}`,
    );
  }
  if (end.gaps > 0) warn(gapNote(end));
  return end.gaps > 0 ? EXIT.remaining : EXIT.ok;
}
