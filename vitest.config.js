import { defineConfig } from 'vitest/config';
import { skippedSuites } from './test/support/long-suites.js';

export default defineConfig({
  test: {
    include: ['test/**/*.test.{js,ts}'],
    exclude: skippedSuites,
    globalSetup: ['test/support/global-setup.js'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Many tests wait for a timeout, so there are more of these than a small machine has cores.
    maxWorkers: 3,
    // The built package runs as Node loads it for users, untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
});
