/** What a bare `npm test` leaves out, to stay under ten minutes on two cores. CI runs them all. */
const LONG_SUITES = [
  // Installs and compilers.
  'package/install',
  'toolkits/sql-sqlite',
  'agents/own-worker',
  // Servers of their own.
  'chaos/slice',
  'bench/speed',
  'bench/tau',
  'cli/embedded',
  // The examples and the manual's code.
  'agents/examples',
  'examples/examples',
  'docs/compile',
  'docs/run',
  // Many processes each.
  'audit/export',
  'bulk/cli',
  'cli/containing',
  'cli/live',
  'cli/terminal',
  'toolkits/workspace',
  'limits/many-gates',
  'limits/many-values',
  'limits/retention',
  'live/archive',
  'mcp/contracts-excel',
  'mcp/contracts-git',
  'mcp/contracts-postgres',
  'mcp/contracts-sqlite',
  'mcp/folder',
  'mcp/folder-proxy',
  'operations/self-approval',
  'secrets/undeclared',
  // New histories; the committed ones are always replayed.
  'replay/record',
].map((name) => `test/${name}.test.js`);

/** Someone who names tests gets those, long or not. */
const wantsAll =
  process.env.CI || process.env.TAKEBACK_TEST_ALL || process.argv.slice(2).some((word) => word.includes('test/'));

export const skippedSuites = wantsAll ? [] : LONG_SUITES;
