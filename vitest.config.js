import { defineConfig } from 'vitest/config';
import { parseCLI } from 'vitest/node';

const namesTests = parseCLI(['vitest', ...process.argv.slice(2)]).filter.length > 0;
const runsSlow = process.env.CI || process.env.TAKEBACK_TEST_ALL || namesTests;

export default defineConfig({
  test: {
    include: ['test/**/*.test.{js,ts}'],
    exclude: runsSlow ? [] : ['test/slow/**'],
    globalSetup: ['test/support/global-setup.js'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Many tests wait for a timeout, so there are more of these than a small machine has cores.
    maxWorkers: 3,
    // The built package runs as Node loads it for users, untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
});
