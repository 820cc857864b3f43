/** What a bare `npm test` leaves out, to stay under ten minutes on two cores. CI runs them all. */
export const LONG_SUITES = {
  'test/package/install.test.js': 'installs the package three times',
  'test/toolkits/sql-sqlite.test.js': 'may have to compile its driver',
  'test/chaos/slice.test.js': 'runs a cluster of its own',
  'test/bench/speed.test.js': 'runs servers of its own',
};

/** Someone who names tests gets those, long or not. */
export const skipsLong =
  !process.env.CI && !process.env.TAKEBACK_TEST_ALL && !process.argv.slice(2).some((word) => word.includes('test/'));
