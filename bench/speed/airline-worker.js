// Either engine's worker for the airline runs, with default settings. A saga's id ends in the number of its run.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { activityInfo } from '@temporalio/activity';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createLogger, startWorker } from 'takeback/worker';
import { Airline } from '../tau/airline.js';
import { readRuns } from '../tau/recording.js';
import { airlineTools, IRREVERSIBLE } from '../tau/tools.js';

const TOOL_TIME = 100;
const { engine, target, taskQueue, path } = JSON.parse(process.argv[2]);
const runs = readRuns(path);
const airlines = new Map();
const numberIn = (id) => Number(/\d+$/.exec(id)[0]);

/** The saga's store, set to answer as the recording did for this step. */
function airlineAt({ saga, step }) {
  const run = runs[numberIn(saga)];
  if (!airlines.has(saga)) airlines.set(saga, Object.assign(new Airline(run), { running: 0, rounds: 0, steps: [] }));
  return Object.assign(airlines.get(saga), { recorded: run.calls[numberIn(step)] });
}

/** A refusal is a result like any other here, because the recorded agent read it and went on. */
async function call(tool, { saga, step, args }) {
  const airline = airlineAt({ saga, step });
  if (airline.running++ === 0) airline.rounds++;
  await sleep(TOOL_TIME);
  airline.running--;
  airline.steps.push(numberIn(step));
  return { text: airlineAt({ saga, step }).request(tool, args).text };
}

async function takeback() {
  const tools = airlineTools(airlines).map((tool) => {
    const atStep = (hook) => hook && ((context) => (airlineAt(context), hook(context)));
    const [resources, snapshot, undo] = [tool.resources, tool.snapshot, tool.undo].map(atStep);
    return { ...tool, resources, snapshot, undo, run: (context) => call(tool.name, context) };
  });
  // The textbook saga has no gates, and no benchmark can time a person.
  const config = { tools, taskQueue, waivers: { unattended: IRREVERSIBLE } };
  await startWorker(config, { ...target, logger: createLogger({ level: 'error' }) });
}

async function textbook() {
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger });
  const workflowsPath = fileURLToPath(new URL('textbook-workflows.js', import.meta.url));
  const activity = ({ tool, id, args }) =>
    call(tool, { saga: activityInfo().workflowExecution.workflowId, step: id, args });
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address: target.address }),
    namespace: target.namespace,
    taskQueue,
    workflowBundle: await bundleWorkflowCode({ workflowsPath, logger }),
    activities: Object.fromEntries(airlineTools(airlines).map(({ name }) => [name, activity])),
  });
  void worker.run();
}

/** Reads that run together arrive in any order. So each request is listed in its step's place, with the changes before it. */
function summaryOf({ state, rounds, requests, steps }) {
  let changes = 0;
  const seen = requests.map((request, at) => ({ ...request, step: steps[at], changes: (changes += request.changed) }));
  return { state, rounds, requests: seen.sort((a, b) => a.step - b.step) };
}

await { takeback, textbook }[engine]();
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', () => {
  const stores = Object.fromEntries([...airlines].map(([saga, airline]) => [saga, summaryOf(airline)]));
  process.send({ type: 'report', stores });
});
process.send({ type: 'ready' });
