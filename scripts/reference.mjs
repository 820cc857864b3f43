// Fills each `<!-- generated: NAME -->` region of docs/reference from the source.
import { readdirSync, readFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import ts from 'typescript';
import { z } from 'zod';
import { ROUTES } from '../dist/apps/api/app.js';
import { commandsOf } from '../dist/apps/cli/program.js';
import { GIT_TOOLS } from '../dist/toolkits/mcp/contracts/git/tools.js';

const ENTRY = 'contract/index.ts';
const CONTRACTS = 'toolkits/mcp/contracts';
const REGION = /(<!-- generated: (\S+) -->\n).*?(<!-- \/generated -->)/gs;

const code = (text) => `\`${text}\``;
const codes = (texts) => texts.map(code).join(', ');
const cell = (text) => text.replace(/\s+/g, ' ').replaceAll('|', '\\|');
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n');

const program = ts.createProgram([ENTRY], { module: ts.ModuleKind.NodeNext, strict: true, types: [] });
const checker = program.getTypeChecker();

/** The declaration of a type or a constant in contract/, whichever file has it. */
function declarationOf(name) {
  const declaration = program
    .getSourceFiles()
    .filter(({ fileName }) => !fileName.includes('node_modules/'))
    .flatMap(({ statements }) => statements)
    .flatMap((node) => node.declarationList?.declarations ?? node)
    .find((node) => node.name?.text === name);
  if (!declaration) throw new Error(`${ENTRY} does not reach a declaration of ${name}.`);
  return declaration;
}

function documented(owner, name, comment) {
  if (!comment) throw new Error(`Give ${name} in ${owner} a doc comment: docs/reference is generated from it.`);
  return [code(name), comment];
}

const propertiesOf = (name) => checker.getTypeAtLocation(declarationOf(name)).getProperties();

/** A row for each public field of a type, except those that `base` has. */
function fields(name, base) {
  const inherited = new Set(base ? propertiesOf(base).map((field) => field.name) : []);
  return propertiesOf(name)
    .filter((field) => !inherited.has(field.name) && !field.getJsDocTags().some((tag) => tag.name === 'internal'))
    .map((field) => documented(name, field.name, ts.displayPartsToString(field.getDocumentationComment(checker))));
}

/** A row for each string of a union or a list. The compiler attaches no comment to these, so they are read from the text. */
function members(name) {
  const text = declarationOf(name).getText();
  const found = [...text.matchAll(/(?:\/\*\*(.*?)\*\/[\s|]*)?'([a-z-]+)'/gs)];
  if (found.length === 0) throw new Error(`${name} lists no strings. Update scripts/reference.mjs.`);
  return found.map(([, comment, value]) => documented(name, value, comment?.replace(/^\s*\* /gm, '').trim()));
}

function hookContext() {
  const given = (hooks, rows) => rows.map(([name, meaning]) => [name, hooks, meaning]);
  return table(
    ['Property', 'In', 'Meaning'],
    [
      ...given('All', fields('HookContext', 'Identity')),
      ...given('`run`', fields('RunContext', 'HookContext')),
      ...given('Hooks after the call', fields('ResultContext', 'HookContext')),
      ...given('`undo`, `verifyUndo`', fields('UndoContext', 'ResultContext')),
    ],
  );
}

const cli = commandsOf(
  () => {},
  () => {},
);

function flags({ options }) {
  const rows = options.map(({ flags, description, argChoices, defaultValue }) => [
    code(flags),
    [
      sentence(description.replaceAll('*', '\\*')),
      argChoices && `One of ${codes(argChoices)}.`,
      defaultValue !== undefined && `The default is ${code(defaultValue)}.`,
    ]
      .filter(Boolean)
      .join(' '),
  ]);
  return rows.length > 0 ? table(['Flag', 'Meaning'], rows) : '';
}

function commandSection(command) {
  const usage = `takeback ${command.name()}${command.usage().replace('[options]', '')}`;
  return `### ${command.name()}\n\n${code(usage)}: ${command.description()}.\n\n${flags(command)}`;
}

function routeRow({ method, path, summary, query, body }) {
  const keys = (schema) => (schema ? Object.keys(z.toJSONSchema(schema, { io: 'input' }).properties) : []);
  const takes = [body === 'plan' ? 'A plan' : codes(keys(body)), codes(keys(query).map((key) => `?${key}`))];
  return [code(`${method.toUpperCase()} ${path}`), takes.filter(Boolean).join(', '), sentence(summary)];
}

/** A contract is built from a running server, so its tools are read from the source: they are its only snake_case keys. */
function toolsIn(file) {
  const names = [];
  const visit = (node) => {
    if (ts.isPropertyAssignment(node) && /^[a-z]+(_[a-z]+)+$/.test(node.name.text)) names.push(node.name.text);
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(file, readFileSync(`${CONTRACTS}/${file}`, 'utf8'), ts.ScriptTarget.Latest));
  if (names.length === 0) throw new Error(`${CONTRACTS}/${file} names no tools. Update scripts/reference.mjs.`);
  return names;
}

const mcpTools = {
  Filesystem: toolsIn('filesystem/index.ts'),
  Memory: toolsIn('memory/index.ts'),
  Git: [...Object.keys(GIT_TOOLS), ...toolsIn('git/index.ts')],
  Excel: toolsIn('excel.ts'),
};

const regions = {
  'tool-fields': () => table(['Field', 'Meaning'], fields('Tool')),
  'hook-context': hookContext,
  'config-fields': () => table(['Field', 'Meaning'], fields('Config')),
  'mcp-server-fields': () => table(['Field', 'Meaning'], fields('McpServerConfig')),
  'error-codes': () => table(['`code`', 'Meaning'], members('ErrorCode')),
  'stuck-causes': () => table(['`cause`', 'Meaning'], members('STUCK_CAUSES')),
  'global-flags': () => flags(cli),
  commands: () => cli.commands.map(commandSection).join('\n\n'),
  routes: () => table(['Route', 'Takes', 'Does'], ROUTES.map(routeRow)),
  'mcp-tools': () =>
    table(
      ['Server', 'Tools that its contract covers'],
      Object.entries(mcpTools).map(([server, names]) => [server, codes(names.toSorted())]),
    ),
};

/** Each page that has a generated region, as it should be, by its path. */
export async function referencePages() {
  const pages = {};
  for (const name of readdirSync('docs/reference').filter((name) => name.endsWith('.md'))) {
    const filepath = `docs/reference/${name}`;
    const saved = readFileSync(filepath, 'utf8');
    if (!saved.includes('<!-- generated:')) continue;
    const filled = saved.replace(REGION, (_, start, region, end) => `${start}\n${regions[region]()}\n\n${end}`);
    pages[filepath] = await format(filled, { ...(await resolveConfig(filepath)), filepath });
  }
  return pages;
}
