import { buildCatalog } from '../../../contract/catalog/catalog.js';
import { formatDuration } from '../../../contract/common/duration.js';
import { TakebackError } from '../../../contract/errors.js';
import type { JsonObject } from '../../../contract/common/json.js';
import { SchemaView } from '../../../contract/plan/schema/view.js';
import { suggest } from '../../../contract/common/suggest.js';
import { excerpt, oneLine, plural } from '../../../contract/common/text.js';
import { reportTool, type ToolReport } from '../../../contract/catalog/tool-report.js';
import { readKeys } from '../../../platform/codec/keys.js';
import { loadConfig } from '../../../workers/load-config.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { bold, dim, fields, paragraphs, yellow } from '../render/style.js';
import type { Options } from '../session.js';

/** The top level of a schema, such as `name: string, count?: integer`. */
function shapeOf(schema: JsonObject | undefined): string {
  if (!schema) return '';
  const view = SchemaView.of(schema);
  const typeOf = ({ values, types }: SchemaView): string =>
    (values?.map((value) => excerpt(value, 30)) ?? types)?.join(' | ') ?? 'any';
  const members = view.keys.map((key) => `${key}${view.requires(key) ? '' : '?'}: ${typeOf(view.member(key))}`);
  return oneLine(members.join(', '));
}

export function renderTool(report: ToolReport): string[] {
  const { name, description, reversibility, tier, terms, activities = [] } = report;
  const timeout = activities.find(({ hook }) => hook === 'run')?.timeout ?? terms.timeout;
  const list = (names: string[]): string => oneLine(names.join(', '));
  const duration = (millis: number | undefined): string => (millis === undefined ? '' : formatDuration(millis));
  const perCall = (field: 'idempotency' | 'settleWithin'): string | undefined =>
    terms.perCall?.includes(field) ? 'depends on the call' : undefined;
  return [
    `${bold(oneLine(name))}  ${dim(oneLine(description ?? ''))}`.trimEnd(),
    ...fields({
      reversibility: tier === null ? reversibility : `${reversibility} (tier ${tier})`,
      gate: oneLine(report.gate.summary) + (terms.undoNeedsApproval ? ' Its undo needs an approval.' : ''),
      confirm: report.confirm
        ? `The end user must say yes first${report.confirm === true ? '' : ', for some calls'}.`
        : '',
      input: shapeOf(report.input),
      output: shapeOf(report.output),
      idempotency: reversibility === 'read' ? '' : (perCall('idempotency') ?? terms.idempotency),
      resumable: terms.resumable ? 'It can stop halfway, and finish or undo that part.' : '',
      hooks: list(terms.hooks),
      activities: activities.map(({ hook, name, taskQueue }) => oneLine(`${hook}: ${name} on ${taskQueue}`)),
      guards: list(report.guards),
      'undo guards': list(report.undoGuards),
      postconditions: list(report.postconditions),
      limits: `${duration(timeout)} an attempt, ${plural(terms.retry.attempts, 'attempt')}`,
      'settles within': perCall('settleWithin') ?? duration(terms.settleWithin),
      'undo window': duration(terms.undoWindow),
      prefer: oneLine(terms.alternative ?? ''),
      queue: oneLine(terms.queue ?? ''),
      owner: oneLine(terms.owner ?? ''),
      'cannot guarantee': report.cannotGuarantee.map((gap) => yellow(oneLine(gap))),
    }),
  ];
}

export default async function tools(options: Options, name: string | undefined): Promise<number> {
  const catalog = buildCatalog((await loadConfig(options.config)).config);
  if (name !== undefined && !catalog.tools.has(name)) {
    throw new TakebackError('not-found', `There is no tool ${excerpt(name)}${suggest(name, catalog.tools.keys())}`);
  }
  const reports = [...catalog.tools.values()]
    .filter(({ tool }) => name === undefined || tool.name === name)
    .map((entry) => reportTool(entry, catalog, catalog.encrypted || readKeys() !== undefined));
  printJson(reports);
  print(reports.length > 0 ? paragraphs(...reports.map(renderTool)) : 'The config has no tools.');
  return EXIT.ok;
}
