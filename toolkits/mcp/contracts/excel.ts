// The contract of @negokaz/excel-mcp-server. Each write changes one workbook, so its undo restores that file.
import { copyFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { Refused } from '../../../contract/errors.js';
import { clip, oneLine } from '../../../contract/common/text.js';
import type { HookContext } from '../../../contract/tool.js';
import { withScratchFolder } from '../../shared/scratch.js';
import { displayPath } from '../../shared/tree/entry.js';
import { follow, Root, statsAt } from '../../shared/tree/root.js';
import type { Contract, Upstream } from '../contract.js';
import { byCall, type Hooks } from './by-call.js';
import { onDisk } from './on-disk.js';
import { applicable, type ToolRule, read, withErrorsAsAnswers } from './server.js';

type Args = Record<string, string>;
type Workbook = { reversibility: 'compensable'; file: string } | { reversibility: 'irreversible' };

const STYLE = [
  ...['styles', 'numFmt', 'decimalPlaces', 'border', 'type', 'color', 'style', 'fill', 'pattern', 'shading'],
  ...['font', 'bold', 'italic', 'size', 'strike', 'underline', 'vertAlign'],
];

const named = (text = ''): string => clip(oneLine(text), 40);
const cells = ({ sheetName, range }: Args): string => `${named(sheetName)}${range ? `!${named(range)}` : ''}`;

/** Whether the server runs on this machine: only then can it open a copy in a new temporary folder. */
const seesThisDisk = (upstream: Upstream, file: string, signal: AbortSignal): Promise<boolean> =>
  withScratchFolder(async (folder) => {
    const fileAbsolutePath = join(folder, basename(file));
    await copyFile(file, fileAbsolutePath);
    return !(await upstream.call('excel_describe_sheets', { fileAbsolutePath }, { signal })).isError;
  });

export const excel: Contract = (server) => {
  const upstream = withErrorsAsAnswers(server);
  let isLocal = false;

  async function choose({ args, signal }: HookContext<Args>): Promise<Workbook> {
    const { fileAbsolutePath = '' } = args;
    // On Windows the server writes through a running Excel, which would save over a restored file.
    if (process.platform === 'win32') return { reversibility: 'irreversible' };
    if (!isAbsolute(fileAbsolutePath)) throw new Refused(`${displayPath(fileAbsolutePath)} is not an absolute path`);
    const file = follow(fileAbsolutePath);
    const isHere = statsAt(file)?.isFile() === true;
    if (isHere) new Root(dirname(file)).locate(file);
    isLocal ||= isHere && (await seesThisDisk(upstream, file, signal));
    if (isLocal && isHere) return { reversibility: 'compensable', file };
    // A workbook that the server cannot open is refused now, and not after an approval.
    await read(upstream, 'excel_describe_sheets', { fileAbsolutePath }, signal);
    return { reversibility: 'irreversible' };
  }

  function writing(name: string, takes: string[], what: (args: Args) => string): ToolRule {
    const describe = ({ args }: HookContext<Args>): string =>
      `${what(args)} in ${displayPath(args.fileAbsolutePath ?? '')}`;
    function hooksFor(choice: Workbook): Hooks {
      if (choice.reversibility === 'irreversible')
        return { describe, run: ({ args, signal }) => upstream.call(name, args as Args, { signal }) };
      const { file } = choice;
      // `?` stands for each character that has a meaning in a pattern.
      const folder = { root: dirname(file), ignore: ['/*', `!/${basename(file).replace(/[\\*[\]\s]/g, '?')}`] };
      return {
        ...onDisk(folder, ({ args, signal }) =>
          upstream.call(name, { ...(args as Args), fileAbsolutePath: file }, { signal }),
        ),
        resources: [new Root(folder.root).resource(basename(file))],
        describe,
      };
    }
    return [['fileAbsolutePath', ...takes], byCall(choose, hooksFor)];
  }

  const reading = (takes: string[], what: (args: Args) => string): ToolRule => [
    ['fileAbsolutePath', ...takes],
    {
      reversibility: 'read',
      describe: ({ args }: HookContext<Args>) => `${what(args)} in ${displayPath(args.fileAbsolutePath ?? '')}`,
    },
  ];

  return applicable(upstream, {
    excel_describe_sheets: reading([], () => 'List the sheets'),
    excel_read_sheet: reading(['sheetName', 'range', 'showFormula', 'showStyle'], (args) => `Read ${cells(args)}`),
    excel_write_to_sheet: writing(
      'excel_write_to_sheet',
      ['sheetName', 'newSheet', 'range', 'values'],
      (args) => `Write to ${cells(args)}`,
    ),
    excel_format_range: writing(
      'excel_format_range',
      ['sheetName', 'range', ...STYLE],
      (args) => `Format ${cells(args)}`,
    ),
    excel_create_table: writing(
      'excel_create_table',
      ['sheetName', 'range', 'tableName'],
      (args) => `Make the table ${named(args.tableName)} of ${cells(args)}`,
    ),
    excel_copy_sheet: writing(
      'excel_copy_sheet',
      ['srcSheetName', 'dstSheetName'],
      (args) => `Copy the sheet ${named(args.srcSheetName)} to ${named(args.dstSheetName)}`,
    ),
  });
};
