import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { pino } from 'pino';
import { defineTool } from 'takeback';
import { embed } from 'takeback/embedded';
import { startWorker } from 'takeback/worker';
import { afterAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { ensureSearchAttributes } from '../../../dist/workers/search-attributes.js';
import { eventually, folderWith, runScript } from '../../support/embedded/processes.js';
import { startGateway } from './gateway.js';

const { address } = inject('temporal');
const connection = Connection.lazy({ address });
afterAll(() => connection.close());

const [TEXT, KEYWORD] = [1, 2];
const ping = defineTool({ name: 'ping', reversibility: 'read', run: () => 'pong' });
const PLAN = { steps: [{ tool: 'ping' }] };

async function newNamespace(searchAttributes) {
  const namespace = `n-${randomUUID()}`;
  const client = new Client({ connection, namespace });
  await client.workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: { seconds: 86_400 } });
  await eventually(() => client.workflow.count()).toMatchObject({ count: 0 });
  if (searchAttributes) await connection.operatorService.addSearchAttributes({ namespace, searchAttributes });
  return { namespace, client };
}

/** Runs one saga to its end, and returns the worker's warnings. */
async function runSaga(options) {
  const warnings = [];
  const logger = pino({ level: 'warn' }, { write: (line) => warnings.push(JSON.parse(line).msg) });
  const takeback = await embed({ tools: [ping], taskQueue: randomUUID() }, { address, logger, ...options });
  onTestFinished(() => takeback.disconnect());
  const ledger = await (await takeback.start(PLAN)).wait();
  expect(ledger).toMatchObject({ status: 'completed', steps: [{ result: 'pong' }] });
  return warnings.join('\n');
}

const tlsOf = ({ files }) => ({
  serverNameOverride: 'localhost',
  serverRootCACertificate: readFileSync(files.ca),
});

describe('search attributes', () => {
  test('a worker registers them, and a check alone does not', async () => {
    const { namespace, client } = await newNamespace();
    await ensureSearchAttributes(client, { checkOnly: true });
    expect((await ensureSearchAttributes(client, { checkOnly: true })).missing).toHaveLength(3);
    expect(await runSaga({ namespace })).toBe('');
    await eventually(() => client.workflow.count(`TakebackStatus = 'completed'`)).toMatchObject({ count: 1 });
  });

  const tenOthers = Object.fromEntries([...'abcdefghij'].map((letter) => [`Other${letter}`, KEYWORD]));
  test.each([
    ['no slot is free', tenOthers, /TakebackStatus: it could not be registered/],
    ['one has another type', { TakebackStatus: TEXT }, /TakebackStatus: it has the type Text, not Keyword/],
  ])('where %s, sagas run and the worker says what is missing', async (_, existing, reason) => {
    const { namespace } = await newNamespace(existing);
    const warnings = await runSaga({ namespace });
    expect(warnings).toMatch(reason);
    expect(warnings).toContain(`search-attribute create --namespace ${namespace} --name TakebackStatus --type Keyword`);
  });

  test('where the operator service is closed, sagas run and the worker names each missing one', async () => {
    const gateway = await startGateway(address, { apiKey: 'k' });
    const { namespace } = await newNamespace({ TakebackAgent: KEYWORD });
    const warnings = await runSaga({ address: gateway.address, namespace, apiKey: 'k', tls: tlsOf(gateway) });
    expect(warnings).toMatch(/TakebackStatus: .*unauthorized[^]*TakebackTool: /);
    expect(warnings).not.toContain('TakebackAgent');
  });
});

describe('behind TLS and an API key', () => {
  const SETTINGS = {
    'TEMPORAL_* settings': ({ address, files }) => ({
      TEMPORAL_ADDRESS: address,
      TEMPORAL_API_KEY: 'the-key',
      TEMPORAL_TLS_SERVER_NAME: 'localhost',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: files.ca,
      TEMPORAL_TLS_CLIENT_CERT_PATH: files.cert,
      TEMPORAL_TLS_CLIENT_KEY_PATH: files.key,
      TEMPORAL_GRPC_META_TENANT: 'acme',
    }),
    'a profile': ({ address, files }) => {
      const toml = `
        [profile.hosted]
        address = "${address}"
        api_key = "the-key"
        grpc_meta = { tenant = "acme" }
        [profile.hosted.tls]
        server_name = "localhost"
        server_ca_cert_path = '${files.ca}'
        client_cert_path = '${files.cert}'
        client_key_path = '${files.key}'`;
      return { TEMPORAL_CONFIG_FILE: join(folderWith({ toml }), 'toml'), TEMPORAL_PROFILE: 'hosted' };
    },
  };

  test.each(Object.keys(SETTINGS))('a client and a worker run a saga with only %s', async (way) => {
    const gateway = await startGateway(address, { apiKey: 'the-key', mutual: true });
    const script = runScript(
      `import { defineTool } from 'takeback';
      import { connect } from 'takeback/client';
      import { startWorker } from 'takeback/worker';
      const worker = await startWorker({ tools: [defineTool({ name: 'ping', reversibility: 'read', run: () => 'pong' })] });
      const takeback = await connect();
      console.log(JSON.stringify(await (await takeback.start(${JSON.stringify(PLAN)})).wait()));
      await takeback.disconnect();
      await worker.stop();`,
      { ...SETTINGS[way](gateway), TAKEBACK_TASK_QUEUE: randomUUID() },
    );
    expect(await script.exited, script.stderr).toBe(0);
    expect(JSON.parse(script.stdout)).toMatchObject({ status: 'completed' });
    expect(script.stderr).not.toMatch(/the-key|without search attributes/);
    for (const method of ['StartWorkflowExecution', 'PollWorkflowTaskQueue']) {
      expect(gateway.calls).toContainEqual({ method, tenant: 'acme' });
    }
  });

  test('a worker that cannot get in says why', async () => {
    const gateway = await startGateway(address, { apiKey: 'k' });
    const good = { address: gateway.address, apiKey: 'k', tls: tlsOf(gateway) };
    for (const [change, reason] of [
      [{ apiKey: 'wrong' }, /refused access.*Check the API key/],
      [{ tls: { serverNameOverride: 'localhost' } }, /cannot be reached.*certificate/],
      [{ namespace: 'absent' }, /has no namespace "absent".*namespace create/],
    ]) {
      await expect(startWorker({ tools: [ping] }, { ...good, ...change })).rejects.toMatchObject({
        code: 'no-server',
        message: expect.stringMatching(reason),
      });
    }
  });
});
