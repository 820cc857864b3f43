// Deadlines are in the server's time, whatever a worker's clock says.
import { connect } from 'takeback/client';
import { expect, inject, onTestFinished, test } from 'vitest';
import { runScript } from '../../support/embedded/processes.js';
import { serve, unique, until } from '../../support/harness.js';

test('a worker whose clock is behind measures by how much, also when its task has waited in the queue', async () => {
  const [server, taskQueue, queue] = [inject('temporal'), unique('queue'), unique('far')];
  const contract = { name: 'ping', reversibility: 'read', queue };
  await serve({ tools: [{ ...contract, run: () => 'wrong worker' }], taskQueue }, { queues: [taskQueue] });
  const takeback = await connect({ ...server, taskQueue });
  onTestFinished(() => takeback.disconnect());
  const saga = await takeback.start([{ tool: 'ping' }]);
  await until(async () => (await saga.ledger()).steps.length > 0);

  runScript(`
    import { startWorker } from 'takeback/worker';
    import { clockBehind } from './dist/platform/temporal/clock.js';
    const trueNow = Date.now;
    Date.now = () => trueNow() - 60_000;
    const tools = [{ ...${JSON.stringify(contract)}, run: () => clockBehind() }];
    await startWorker({ tools, taskQueue: '${taskQueue}' }, ${JSON.stringify({ ...server, queues: [queue] })});`);
  const [{ result }] = (await saga.wait()).steps;
  expect(result).toBeGreaterThan(59_000);
  expect(result).toBeLessThanOrEqual(60_000);
});
