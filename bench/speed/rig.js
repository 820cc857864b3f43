// A server, and on it each engine's workers in processes of their own. The clients are in this process.
import { strict as assert } from 'node:assert';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { findTemporal } from '../../dist/platform/server/find-temporal.js';
import { adopt, end, freePort, launch, messageFrom } from '../processes.js';

export const stepsOf = (count, tool = 'add', more = {}) =>
  Array.from({ length: count }, (_, index) => ({ tool, args: { item: `item-${index}`, amount: index + 1, ...more } }));

/** As `temporal server start-dev --db-filename` starts, with no settings of ours. */
async function startStock(binary, port, directory) {
  const args = ['server', 'start-dev', '--headless', '--db-filename', 'stock.db', '--ip', '127.0.0.1', '--port', port];
  const child = adopt(spawn(binary, args, { cwd: directory, stdio: 'ignore' }));
  const target = { address: `127.0.0.1:${port}`, namespace: 'default' };
  for (let tries = 0; ; tries++) {
    try {
      const connection = await Connection.connect({ address: target.address });
      await connection.workflowService.describeNamespace(target).finally(() => connection.close());
      return { child, target, pid: child.pid };
    } catch (error) {
      if (tries === 100) throw error;
      await sleep(200);
    }
  }
}

export class Rig {
  #children = [];
  #closers = [];

  /** Runs `use` on a new server with an empty database. */
  static async use(parent, use, { stock = false } = {}) {
    const rig = new Rig();
    try {
      await rig.#start(mkdtempSync(join(parent, 'rig-')), stock);
      return await use(rig);
    } finally {
      for (const close of rig.#closers) await close();
      await end(rig.#children);
    }
  }

  async #start(directory, stock) {
    this.directory = directory;
    const [{ path: binary }, port, uiPort] = [await findTemporal(), await freePort(), await freePort()];
    if (stock) {
      const { child, target, pid } = await startStock(binary, port, directory);
      this.#children.push(child);
      Object.assign(this, { target, serverPid: pid });
    } else {
      const { address, namespace, pid } = (await this.#launch('../server.js', { binary, ports: { port, uiPort } }))
        .ready;
      Object.assign(this, { target: { address, namespace }, serverPid: pid });
    }
  }

  async #launch(script, settings) {
    const name = `process-${this.#children.length}`;
    const child = launch(new URL(script, import.meta.url), settings, { name, directory: this.directory });
    this.#children.push(child);
    child.setMaxListeners(0).ready = await messageFrom(child, 'ready');
    return child;
  }

  /** `report` sums the worlds, the memory and the CPU time of the workers. */
  async #workers(script, { workers = 1, slots, taskQueue = `queue-${randomUUID()}`, provider } = {}) {
    const settings = { target: this.target, taskQueue, slots, provider };
    const children = await Promise.all(Array.from({ length: workers }, () => this.#launch(script, settings)));
    async function report() {
      const all = await Promise.all(children.map((child) => (child.send('report'), messageFrom(child, 'report'))));
      const total = (field) => [field, all.reduce((sum, each) => sum + each[field], 0)];
      return Object.fromEntries(['effects', 'sum', 'rss', 'peak', 'cpu'].map(total));
    }
    return { taskQueue, report, stop: () => end(children) };
  }

  /** `run` resolves to the saga's ledger once it has the status, and throws if it gets another. */
  async takeback(options) {
    const workers = await this.#workers('takeback-worker.js', options);
    const blobs = join(this.directory, '.takeback', 'blobs');
    const client = await connect({ ...this.target, taskQueue: workers.taskQueue, blobs });
    this.#closers.push(() => client.disconnect());
    async function run(steps, status = 'completed') {
      const ledger = await (await client.start({ steps }, { agent: 'bench' })).wait();
      assert.equal(ledger.status, status, ledger.reason);
      return ledger;
    }
    return { ...workers, client, ops: operator(client), run };
  }

  async textbook() {
    const workers = await this.#workers('textbook-worker.js');
    const { address, namespace } = this.target;
    const client = new Client({ connection: await Connection.connect({ address }), namespace });
    this.#closers.push(() => client.connection.close());
    const start = (type, ...args) =>
      client.workflow.start(type, { workflowId: randomUUID(), taskQueue: workers.taskQueue, args });
    const run = async (steps, status = 'completed') =>
      assert.equal(await (await start('saga', steps)).result(), status);
    return { ...workers, start, run };
  }
}

/** The events and bytes of a workflow's history, over all of its runs. */
export async function historyOf({ temporal }, workflowId) {
  const total = { events: 0, bytes: 0 };
  let runId;
  do {
    const run = await temporal.workflow.getHandle(workflowId, runId).describe();
    total.events += run.historyLength;
    total.bytes += run.historySize;
    const request = {
      namespace: temporal.options.namespace,
      execution: { workflowId, runId: run.runId },
      maximumPageSize: 1,
    };
    const { history } = await temporal.workflowService.getWorkflowExecutionHistory(request);
    runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  } while (runId);
  return total;
}
