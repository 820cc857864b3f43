/** Each folder, and the other folders that it may import. */
const mayImport = {
  contract: [],
  blobs: ['contract', 'history'],
  workflows: ['contract'],
  history: ['contract', 'workflows/machine'],
  activities: ['contract', 'blobs', 'history', 'workflows/machine'],
  workers: ['contract', 'blobs', 'history', 'activities'],
  client: ['contract', 'blobs', 'history', 'workflows/machine'],
  embedded: ['contract', 'blobs', 'client', 'workers'],
  testing: ['contract', 'blobs', 'activities', 'workflows/machine'],
  cli: [
    'contract',
    'blobs',
    'client',
    'workers',
    'embedded',
    'testing',
    'workflows/machine',
    'activities/toolkits/mcp',
  ],
};
const folders = (names) => `^(${names.join('|')})/`;

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...Object.entries(mayImport).map(([folder, allowed]) => ({
      name: `${folder}-imports`,
      severity: 'error',
      from: { path: `^${folder}/` },
      to: { path: folders(Object.keys(mayImport)), pathNot: folders([folder, ...allowed]) },
    })),
    {
      name: 'small-workflow-bundle',
      comment: 'zod would triple the memory of each cached workflow.',
      severity: 'error',
      from: { path: '^workflows/' },
      to: { path: 'node_modules/(zod|pino|yaml)/', reachable: true },
    },
    {
      name: 'console-page',
      comment: 'It runs in a browser.',
      severity: 'error',
      from: { path: '^apps/console/ui/' },
      to: { pathNot: '^(apps/console/(ui/|views)|contract/)|node_modules/(preact|diff)/' },
    },
    {
      name: 'pure-machine',
      severity: 'error',
      from: { path: '^workflows/machine/' },
      to: { path: 'node_modules/@temporalio/' },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
