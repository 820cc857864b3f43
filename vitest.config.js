import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.{js,ts}'],
    globalSetup: ['test/support/global-setup.js'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    // The built package runs as Node loads it for users, untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
});
