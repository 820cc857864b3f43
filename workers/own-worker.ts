import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { WorkerPlugin } from '@temporalio/worker';
import type { Logger } from 'pino';
import { z } from 'zod';
import { openStore } from '../platform/blobs/locate.js';
import { sealedStore } from '../platform/blobs/sealed.js';
import { unpackValue } from '../platform/blobs/values.js';
import { callsActivities } from '../contract/activity-hooks.js';
import type { BlobStore } from '../contract/blobs.js';
import { configuredKeysOf, keysOf } from '../platform/codec/codec.js';
import { readRun } from '../platform/history/fetch.js';
import { ledgerOf } from '../platform/history/ledger.js';
import { locate, unlessNoSaga } from '../platform/history/locate.js';
import type { Status } from '../contract/ledger/ledger.js';
import type { Config } from '../contract/config.js';
import { TakebackError } from '../contract/errors.js';
import type { Json } from '../contract/common/json.js';
import {
  ACTIVITIES,
  activityName,
  GATE_TOOL,
  FULL_RESULT_ACTIVITY,
  STATUS_ACTIVITY,
} from '../contract/protocol/names.js';
import { defineTool } from '../contract/tool.js';
import { createLogger } from './logger.js';
import { activitiesFor, WORKER_OPTIONS } from './activities.js';

/** A gate by itself: a read that does nothing, and that a rule makes wait for an approval. */
const gate = defineTool({
  name: GATE_TOOL,
  input: z.object({ question: z.string() }),
  reversibility: 'read',
  describe: ({ args }) => args.question,
  run: () => null,
});

export interface OwnWorkerOptions {
  /** On the worker's namespace, with its data converter. */
  client: Client;
  /** The worker's own queue. */
  taskQueue: string;
  /** Your own activities. */
  activities?: object;
  /** Your own plugins. takeback adds its own for `notify` and for `activityTool`. */
  plugins?: WorkerPlugin[];
  logger?: Logger;
}

/** Options for a `Worker` of your own, which then serves takeback's tools beside your activities. */
export async function takebackWorkerOptions(
  config: Config,
  { client: given, taskQueue, activities, plugins, logger = createLogger() }: OwnWorkerOptions,
): Promise<typeof WORKER_OPTIONS & { taskQueue: string; activities: object; plugins?: WorkerPlugin[] }> {
  const { buildCatalog } = await import('../contract/catalog/catalog.js');
  const gates = { ...config.gates, 'a gate in the workflow': GATE_TOOL };
  const catalog = buildCatalog({ ...config, taskQueue, tools: [...config.tools, gate], gates });
  refuseTakenNames(activities ?? {}, [...catalog.tools.keys()]);
  const { client = given, dataConverter = keysOf(given) && given.options.dataConverter } =
    (await import('./private/own-worker.js')).privately(given) ?? {};
  const store = openStore(config.blobs, '.');
  const ours = await activitiesFor(catalog, { client, store, logger });
  if (callsActivities(catalog.tools.values())) {
    const { activityCallsPlugin } = await import('./activity-calls.js');
    plugins = [...(plugins ?? []), activityCallsPlugin({ client, taskQueue, activities: ours.activities, logger })];
  }
  ours.activities[FULL_RESULT_ACTIVITY] = (value: Json) =>
    readResult(sealedStore(store, configuredKeysOf(client)), value);
  ours.activities[STATUS_ACTIVITY] = (id: string) => readStatus(client, id);
  const { notify } = catalog;
  if (notify) {
    const { noticePlugin } = await import('./notify/plugin.js');
    plugins = [...(plugins ?? []), noticePlugin({ notify, taskQueue, client, logger })];
  }
  return {
    ...WORKER_OPTIONS,
    ...(dataConverter && { dataConverter }),
    ...(plugins && { plugins }),
    taskQueue,
    activities: { ...activities, ...ours.activities },
  };
}

function readResult(store: BlobStore, value: Json): Promise<Json> {
  // As a regular activity, it would give any blob to whoever can reach the task queue and knows its hash.
  if (!Context.current().info.isLocal) throw new Error(`${FULL_RESULT_ACTIVITY} runs only as a local activity.`);
  return unpackValue(store, value);
}

/** `null` for a saga that is past the namespace's retention. */
async function readStatus(client: Client, id: string): Promise<Status | null> {
  if (!Context.current().info.isLocal) throw new Error(`${STATUS_ACTIVITY} runs only as a local activity.`);
  const head = await unlessNoSaga(locate(client, id));
  if (!head) return null;
  const { workflowId, runId } = head;
  return (await ledgerOf(client, await readRun(client, { workflowId, runId }))).status;
}

/** Temporal picks an activity by its name, so one of the user's would take a tool's call, and skip every check. */
function refuseTakenNames(activities: object, tools: string[]): void {
  const kinds = ['prepare', 'run', 'lookup', 'undo', 'verify'] as const;
  const ofTools = tools.flatMap((tool) => kinds.map((kind) => activityName(kind, tool)));
  const taken = new Set(['default', FULL_RESULT_ACTIVITY, STATUS_ACTIVITY, ...Object.values(ACTIVITIES), ...ofTools]);
  const clashes = Object.keys(activities).filter((name) => taken.has(name));
  if (clashes.length === 0) return;
  throw new TakebackError(
    'invalid-config',
    `activities: takeback uses the same name for a tool or for an activity of its own: ${clashes.join(', ')}. Rename your activity or the tool. The worker was not started.`,
  );
}
