import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { takeLease } from '../../../dist/platform/server/lease.js';

test('a process that is too busy to read the greeting in time does not blame the supervisor', async () => {
  const server = { address: '127.0.0.1:1', namespace: 'default', uiUrl: 'http://127.0.0.1:2' };
  const source = `
    const { parentPort, workerData } = require('node:worker_threads');
    const listener = require('node:net').createServer((socket) => socket.on('error', () => {}).write(workerData));
    listener.listen(0, '127.0.0.1', () => parentPort.postMessage(listener.address().port));`;
  const supervisor = new Worker(source, { eval: true, workerData: `token\n${JSON.stringify({ server })}\n` });
  onTestFinished(() => supervisor.terminate());
  const [leasePort] = await once(supervisor, 'message');

  const taking = takeLease({ pid: process.pid, leasePort, token: 'token' });
  await new Promise((resolve) => process.nextTick(resolve));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5500);
  const lease = await taking;
  expect(lease.server).toEqual(server);
  await lease.release();
});
