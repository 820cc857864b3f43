// A plain Temporal worker, which knows nothing of takeback. Its world is a file with one line for each effect.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, CompleteAsyncError, Context } from '@temporalio/activity';
import { NativeConnection, Worker } from '@temporalio/worker';

export const linesOf = (file) => (existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : []);

/** `args.wait` holds a call `before` or `after` its effect, until the file `FILE.go` exists. */
export function activitiesOn(file) {
  const write = (line, to = file) => appendFileSync(to, `${line}\n`);
  async function hold(when, { wait }) {
    if (wait !== when) return;
    write(Buffer.from(Context.current().info.taskToken).toString('base64'), `${file}.held`);
    while (!existsSync(`${file}.go`)) await sleep(20);
  }
  return {
    async reserve(args, { key }) {
      if (args.sku === 'none') throw ApplicationFailure.nonRetryable('none is left', 'OutOfStock');
      await hold('before', args);
      write(`reserve ${args.sku} ${key}`);
      if (args.wait === 'token') {
        write(Buffer.from(Context.current().info.taskToken).toString('base64'), `${file}.held`);
        throw new CompleteAsyncError();
      }
      await hold('after', args);
      return { id: key };
    },
    release: async (args, { result }) => write(`release ${args.sku} ${result.id}`),
    find: async (args, { key }) =>
      linesOf(file).includes(`reserve ${args.sku} ${key}`) ? { result: { id: key } } : null,
    count: async () => linesOf(file).reduce((sum, line) => sum + (line.startsWith('reserve') ? 1 : -1), 0),
  };
}

export async function warehouseWorker({ address, namespace, taskQueue, file, dataConverter }) {
  const connection = await NativeConnection.connect({ address });
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue,
    dataConverter,
    activities: activitiesOn(file),
  });
  const running = worker.run().finally(() => connection.close());
  return { stop: () => (worker.shutdown(), running) };
}
