// Writes the report of the public surface to api/, and the generated tables of docs/reference.
// With --check, it fails where the code differs from them.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';
import { createPatch } from 'diff';
import { commandsOf } from '../dist/apps/cli/program.js';
import { ROUTES } from '../dist/apps/api/app.js';
import { openApiDocument } from '../dist/apps/api/openapi.js';
import { defineAgentTools } from '../dist/client/agents/definitions.js';
import { buildCatalog } from '../dist/contract/catalog/catalog.js';
import { referencePages } from './reference.mjs';

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** API Extractor takes one entry point, so each of the package's becomes a namespace of one. */
function library() {
  const folder = resolve('dist/.api');
  const entries = Object.entries(JSON.parse(readFileSync('package.json', 'utf8')).exports).flatMap(([path, to]) => {
    const name = `takeback${path.slice(1)}`.replace(/\W/g, '_');
    return to.default ? `import * as ${name} from '../../${to.default}';\nexport { ${name} };\n` : [];
  });
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/index.d.ts`, entries.join(''));
  const quiet = { default: { logLevel: 'none', addToApiReportFile: false } };
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve('package.json'),
    configObject: {
      projectFolder: resolve('.'),
      newlineKind: 'lf',
      mainEntryPointFilePath: `${folder}/index.d.ts`,
      compiler: {
        overrideTsconfig: {
          compilerOptions: { module: 'nodenext', strict: true, skipLibCheck: true, types: ['node'] },
          files: [`${folder}/index.d.ts`],
        },
      },
      apiReport: {
        enabled: true,
        reportFolder: folder,
        reportTempFolder: `${folder}/new`,
        reportFileName: 'takeback',
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: quiet, tsdocMessageReporting: quiet },
    },
  });
  const typescriptCompilerFolder = dirname(createRequire(import.meta.url).resolve('typescript/package.json'));
  try {
    const messageCallback = (message) => (message.handled = message.logLevel !== 'error');
    if (!Extractor.invoke(config, { localBuild: true, typescriptCompilerFolder, messageCallback }).succeeded)
      throw new Error('API Extractor failed.');
    const report = readFileSync(`${folder}/takeback.api.md`, 'utf8');
    return report.match(/```ts\n\n(.*)\n```/s)[1].replace(/^ *\/\/ (@public|\(undocumented\)|\(No @package).*\n/gm, '');
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function commands(command) {
  const flags = command.options.map(({ flags, argChoices, defaultValue, mandatory }) =>
    [' ', flags, argChoices?.join('|'), defaultValue !== undefined && `= ${defaultValue}`, mandatory && '(required)']
      .filter(Boolean)
      .join(' '),
  );
  return [`${command.name()} ${command.usage()}`, ...flags, '', ...command.commands.map(commands)].join('\n');
}

const reports = {
  'api/library.txt': library(),
  'api/commands.txt': commands(
    commandsOf(
      () => {},
      () => {},
    ),
  ),
  'api/openapi.json': json(openApiDocument(ROUTES, '')),
  'api/model-tools.json': json(
    defineAgentTools(buildCatalog({ tools: [] })).map(({ name, inputSchema }) => ({ name, inputSchema })),
  ),
  ...(await referencePages()),
};
for (const [file, now] of Object.entries(reports)) {
  if (!process.argv.includes('--check')) writeFileSync(file, now);
  const saved = readFileSync(file, 'utf8');
  if (saved === now) continue;
  console.error(
    `${createPatch(file, saved, now)}\nThe public surface has changed. If that is meant, run \`npm run api\`.`,
  );
  process.exitCode = 1;
}
