// @negokaz/excel-mcp-server on real workbooks.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { blobFile, sagas, step, world } from '../../support/toolkits/files-world.js';
import { proxied, scriptOf, withoutTimes } from '../../support/mcp/contracts-host.js';
import { start, through, toolsOf } from '../../support/mcp/contracts-servers.js';

const COMMAND = [process.execPath, scriptOf('@negokaz/excel-mcp-server/dist/launcher.js')];
const SLOW = { timeout: 300_000 };
const OFFICE = 'http://schemas.openxmlformats.org';
const TYPE = 'application/vnd.openxmlformats-officedocument.spreadsheetml';
const link = (type, target) =>
  `<Relationships xmlns="${OFFICE}/package/2006/relationships"><Relationship Id="rId1" Type="${OFFICE}/officeDocument/2006/relationships/${type}" Target="${target}"/></Relationships>`;
const PARTS = {
  '[Content_Types].xml': `<Types xmlns="${OFFICE}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Override PartName="/xl/workbook.xml" ContentType="${TYPE}.sheet.main+xml"/><Override PartName="/xl/worksheets/sheet1.xml" ContentType="${TYPE}.worksheet+xml"/></Types>`,
  '_rels/.rels': link('officeDocument', 'xl/workbook.xml'),
  'xl/_rels/workbook.xml.rels': link('worksheet', 'worksheets/sheet1.xml'),
  'xl/workbook.xml': `<workbook xmlns="${OFFICE}/spreadsheetml/2006/main" xmlns:r="${OFFICE}/officeDocument/2006/relationships"><bookViews><workbookView/></bookViews><sheets><sheet name="Costs" sheetId="1" r:id="rId1"/></sheets></workbook>`,
  'xl/styles.xml': `<styleSheet xmlns="${OFFICE}/spreadsheetml/2006/main"><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts><fills count="1"><fill><patternFill patternType="none"/></fill></fills><borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="1"><xf/></cellXfs></styleSheet>`,
  'xl/worksheets/sheet1.xml': `<worksheet xmlns="${OFFICE}/spreadsheetml/2006/main"><dimension ref="A1:A1"/><sheetViews><sheetView workbookViewId="0"/></sheetViews><sheetData><row r="1"><c r="A1"><v>4200</v></c></row></sheetData></worksheet>`,
};

function workbook(name = 'Q1 [final] 予算.xlsx') {
  const made = world();
  for (const [path, text] of Object.entries(PARTS)) made.put(`../parts/${path}`, text);
  const zip = ['-m', 'zipfile', '-c', made.at(name), '[Content_Types].xml', '_rels', 'xl'];
  execFileSync('python3', zip, { cwd: made.at('../parts') });
  return { ...made, fileAbsolutePath: made.at(name), observe: () => withoutTimes(made.observe()) };
}

const writing = (fileAbsolutePath, value) => [
  'excel_write_to_sheet',
  { fileAbsolutePath, sheetName: 'Costs', newSheet: false, range: 'A1:A2', values: [['Amount'], [value]] },
];

describe('through takeback mcp', SLOW, () => {
  let host;
  beforeAll(async () => void (host = await proxied(COMMAND)), SLOW.timeout);
  afterAll(() => host?.close());

  test('each write is undone to the byte, and reads do not wait', async () => {
    const { observe, fileAbsolutePath } = workbook();
    const cells = { fileAbsolutePath, sheetName: 'Costs', range: 'A1:A2' };
    await host.undoes(
      observe,
      writing(fileAbsolutePath, 7),
      ['excel_format_range', { ...cells, styles: [[{ font: { bold: true } }], [{ numFmt: '0.00' }]] }],
      ['excel_copy_sheet', { fileAbsolutePath, srcSheetName: 'Costs', dstSheetName: 'Draft' }],
      ['excel_create_table', { ...cells, tableName: 'Amounts' }],
    );
    const read = async (name, args) => JSON.stringify(await host.client.callTool({ name, arguments: args }));
    expect(await read('excel_read_sheet', { ...cells, range: 'A1:A1' })).toContain('4200');
    expect(await read('excel_describe_sheets', { fileAbsolutePath })).toContain('Costs');
  });

  test('a write through a link is undone, and one that fails needs no operator', async () => {
    const { observe, at, fileAbsolutePath } = workbook('project/costs.xlsx');
    symlinkSync(fileAbsolutePath, at('link.xlsx'));
    const before = observe();
    await host.undoes(observe, writing(at('link.xlsx'), 7));
    await host.expecting('stopped', ...writing(at('absent.xlsx'), 7));
    await host.expecting('stopped', ...writing(at('a.txt'), 7));
    expect(observe()).toEqual(before);
  });
});

describe('in a saga', SLOW, () => {
  test("other files are neither stored nor restored, and a person's later save is a conflict", async () => {
    const made = workbook();
    const { fileAbsolutePath, at, put, text, blobs, base } = made;
    const upstream = await start(COMMAND, base);
    const { run, undo } = await sagas(made, await toolsOf(upstream));
    copyFileSync(fileAbsolutePath, at('original.xlsx'));
    const first = await run(step(...writing(fileAbsolutePath, 7)));
    expect(existsSync(blobFile(blobs, text('a.txt')))).toBe(false);
    put('a.txt', 'mine');
    await undo(first);
    expect([readFileSync(fileAbsolutePath), text('a.txt')]).toEqual([readFileSync(at('original.xlsx')), 'mine']);

    const second = await run(step(...writing(fileAbsolutePath, 7)));
    await upstream.call(...writing(fileAbsolutePath, 8));
    const theirs = readFileSync(fileAbsolutePath);
    expect((await undo(second)).status).toBe('stuck');
    expect(readFileSync(fileAbsolutePath)).toEqual(theirs);
  });

  test('a write asks if the server has a disk of its own', async () => {
    const made = workbook();
    const elsewhere = through(await start(COMMAND, made.base), async (_name, { fileAbsolutePath }, send) =>
      fileAbsolutePath === made.fileAbsolutePath ? send() : { content: [], isError: true },
    );
    const { run } = await sagas(made, await toolsOf(elsewhere));
    expect((await run(step(...writing(made.fileAbsolutePath, 7)))).gates).toHaveLength(1);
  });
});
