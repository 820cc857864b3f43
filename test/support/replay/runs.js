// Turns a workflow's run into a fixture, and replays such fixtures.
import { realpathSync } from 'node:fs';
import { homedir, hostname, tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defaultFailureConverter, defaultPayloadConverter } from '@temporalio/common';
import { historyFromJSON, historyToJSON } from '@temporalio/common/lib/proto-utils';
import { bundleWorkflowCode, Worker } from '@temporalio/worker';
import { dataConverter } from 'takeback/client';
import { createLogger } from 'takeback/worker';
import { expect } from 'vitest';
import { groupBy } from '../../../dist/contract/common/group-by.js';
import { RunLog } from '../../../dist/platform/history/run-log.js';
import { loadSdk, sdkLogger } from '../../../dist/workers/runtime.js';
import { KEYS, loadAll } from './fixtures.js';

const SAGA_TYPES = ['takebackPlan', 'takebackLive', 'takebackResume'];
const PROJECT = fileURLToPath(new URL('../../..', import.meta.url));
const MODULES = realpathSync(`${PROJECT}node_modules`);
const { payloadCodecs } = dataConverter(KEYS);

let bundle;
/** takeback's workflows, and those of own-workflows.js. */
export async function workflows() {
  const logger = createLogger({ level: 'silent' });
  await loadSdk(logger);
  const workflowsPath = fileURLToPath(new URL('./own-workflows.js', import.meta.url));
  return (bundle ??= bundleWorkflowCode({ workflowsPath, logger: sdkLogger(() => logger) }));
}

const withoutMachine = (text) =>
  text
    .replaceAll(new RegExp(`\\d+@${hostname()}`, 'g'), 'worker')
    .replaceAll(MODULES, '/project/node_modules')
    .replaceAll(PROJECT, '/project/')
    .replaceAll(`${tmpdir()}/`, '/scratch/')
    .replaceAll(`${homedir()}/`, '/home/');

/** Takes this machine's name and paths out of a history, and out of its payloads, encrypted or not. */
async function anonymize(node) {
  if (node.metadata?.encoding && node.data.length > 0) {
    const [codec] = payloadCodecs;
    const [plain] = await codec.decode([node]);
    const data = Buffer.from(withoutMachine(Buffer.from(plain.data).toString()));
    if (data.equals(plain.data)) return;
    const wasEncrypted = !Buffer.from(node.data).equals(plain.data);
    Object.assign(node, wasEncrypted ? (await codec.encode([{ ...plain, data }]))[0] : { data });
    return;
  }
  for (const [name, value] of Object.entries(node)) {
    if (typeof value === 'string') node[name] = withoutMachine(value);
    else if (value && typeof value === 'object' && !ArrayBuffer.isView(value)) await anonymize(value);
  }
}

async function ledgerIn({ run, history }, encrypted) {
  const log = new RunLog(run, {
    payloadConverter: defaultPayloadConverter,
    failureConverter: defaultFailureConverter,
    payloadCodecs: encrypted ? payloadCodecs : [],
  });
  for (const event of historyFromJSON(history).events) await log.add(event);
  return log.ledger;
}

/** A run's history as JSON, with nothing of this machine. */
export async function historyOf(handle) {
  const events = await handle.fetchHistory();
  await anonymize(events);
  return JSON.parse(historyToJSON(events));
}

export async function fixtureOf(temporal, { type, workflowId, runId }, encrypted) {
  const history = await historyOf(temporal.workflow.getHandle(workflowId, runId));
  const fixture = { type, run: { workflowId, runId }, history };
  return SAGA_TYPES.includes(type) ? { ...fixture, ledger: await ledgerIn(fixture, encrypted) } : fixture;
}

/** Each run replays, on one worker, and a saga's run holds the ledger that it was saved with. A failure shows its `name`. */
export async function expectToReplay({ encrypted, taskQueue, runs }, workflowBundle) {
  workflowBundle ??= await workflows();
  const options = {
    workflowBundle,
    ...(taskQueue && { taskQueue }),
    ...(encrypted && { dataConverter: { payloadCodecs } }),
  };
  const histories = runs.map(({ run, history }) => ({ workflowId: run.workflowId, history }));
  const errors = [];
  for await (const { error } of Worker.runReplayHistories(options, histories)) errors.push(error);
  expect(errors).toHaveLength(runs.length);
  for (const [index, fixture] of runs.entries()) {
    const name = fixture.name ?? fixture.run.workflowId;
    expect.soft(errors[index], name).toBeUndefined();
    if (fixture.ledger) expect.soft(await ledgerIn(fixture, encrypted), name).toEqual(fixture.ledger);
  }
}

/** A worker is slow to start, so the scenarios that can share one do. */
export async function expectScenariosToReplay(release) {
  const byWorker = groupBy(loadAll(release, 'scenarios'), ({ encrypted, taskQueue }) => `${encrypted} ${taskQueue}`);
  expect(byWorker.size).toBeGreaterThan(0);
  for (const group of byWorker.values()) {
    const runs = group.flatMap(({ name, runs }) => runs.map((run, at) => ({ ...run, name: `${name}, run ${at + 1}` })));
    await expectToReplay({ ...group[0], runs });
  }
}
