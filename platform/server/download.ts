// A program: has the Temporal SDK download its CLI into the folder given as the argument.

import { TestWorkflowEnvironment } from '@temporalio/testing';
import { messageOf } from '../../contract/errors.js';

TestWorkflowEnvironment.createLocal({
  server: { executable: { type: 'cached-download', downloadDir: process.argv[2] }, ip: '127.0.0.1' },
})
  .then((environment) => environment.teardown())
  .catch((error: unknown) => {
    process.stderr.write(`${messageOf(error).replaceAll('\n', ' ')}\n`);
    process.exit(1);
  });
