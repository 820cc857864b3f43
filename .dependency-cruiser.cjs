const machine = 'workflows/machine';

/** Each top-level folder, and the other folders that it may import. */
const mayImport = {
  contract: [],
  workflows: ['contract'],
  platform: ['contract', machine],
  toolkits: ['contract', 'platform'],
  activities: ['contract', 'platform', machine],
  workers: ['contract', 'platform', 'activities'],
  client: ['contract', 'platform', machine],
  testing: ['contract', 'platform', machine, 'activities', 'client'],
  apps: ['contract', 'platform', machine, 'client', 'workers', 'toolkits', 'testing'],
};

const folders = (names) => `^(${names.join('|')})/`;
const forbid = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycles', 'Type imports count too.', {}, { circular: true }),
    ...Object.entries(mayImport).map(([folder, allowed]) =>
      forbid(
        `${folder}-imports`,
        `${folder}/ may import: ${allowed.join(', ') || 'no other folder'}.`,
        { path: `^${folder}/` },
        { path: folders(Object.keys(mayImport)), pathNot: folders([folder, ...allowed]) },
      ),
    ),
    forbid(
      'contract-does-no-io',
      'Files, sockets and processes belong in platform/.',
      { path: '^contract/' },
      {
        dependencyTypes: ['core'],
        pathNot: '^(node:)?(async_hooks|buffer|crypto|module|stream|timers/promises|util)$',
      },
    ),
    forbid(
      'machine-has-no-temporal',
      'It also runs in memory.',
      { path: `^${machine}/` },
      { path: 'node_modules/@temporalio/' },
    ),
    forbid(
      'machine-through-index',
      `Import ${machine}/index.ts.`,
      { pathNot: `^${machine}/` },
      { path: `^${machine}/`, pathNot: `^${machine}/index\\.ts$` },
    ),
    forbid(
      'step-knows-no-scheduler',
      'A step behaves the same in a plan and in a live saga.',
      { path: `^${machine}/step/` },
      { path: `^${machine}/(plan|live)/` },
    ),
    forbid(
      'schedulers-stay-apart',
      'What both need belongs in step/.',
      { path: `^${machine}/(plan|live)/` },
      { path: `^${machine}/(plan|live)/`, pathNot: `^${machine}/$1/` },
    ),
    forbid(
      'small-workflow-bundle',
      'zod would triple the memory of each cached workflow. test/engine/contract/loading.test.js checks indirect imports.',
      { path: '^workflows/' },
      { path: 'node_modules/(zod|pino|yaml)/', dependencyTypesNot: ['type-only'] },
    ),
    forbid(
      'console-page',
      'It runs in a browser.',
      { path: '^apps/console/ui/' },
      {
        pathNot: '^(apps/console/(ui/|views)|contract/)|node_modules/(preact|diff)/',
        dependencyTypesNot: ['type-only'],
      },
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
