// The checks that `doctor` makes.
import type { Client } from '@temporalio/client';
import { FolderStore } from '../../platform/blobs/folder.js';
import { PINS } from '../../platform/blobs/layout.js';
import { openStore } from '../../platform/blobs/locate.js';
import { linkOf } from '../../client/takeback.js';
import type { BlobStore } from '../../contract/blobs.js';
import { buildCatalog, type Catalog } from '../../contract/catalog/catalog.js';
import { diagnosesOf, type Finding } from '../../contract/catalog/diagnosis.js';
import { formatDuration } from '../../contract/common/duration.js';
import { TakebackError } from '../../contract/errors.js';
import { configuredTarget } from '../../platform/temporal/target.js';
import { plural, shellWord } from '../../contract/common/text.js';
import { findTemporal } from '../../platform/server/find-temporal.js';
import { openSession } from '../embed/session.js';
import { loadConfig } from '../../workers/load-config.js';
import { createLogger } from '../../workers/logger.js';
import { ensureSearchAttributes } from '../../workers/search-attributes.js';
import { errorLines } from './exit.js';
import { plainCommand } from './render/command.js';
import { configFile, projectDirectory, type Options, type Session } from './session.js';

const DAY = 86_400_000;

/** takeback's own errors end with their next step. */
const failure = (name: string, error: unknown): Finding => ({
  name,
  state: 'failed',
  detail: errorLines(error).join('\n'),
});

function node(): Finding {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  const detail = process.version;
  if (major > 20 || (major === 20 && minor >= 19)) return { name: 'Node', state: 'ok', detail };
  return { name: 'Node', state: 'failed', detail, next: 'Install Node 20.19 or later.' };
}

async function config(options: Options): Promise<[Finding, Catalog?, BlobStore?]> {
  const name = 'config';
  try {
    if (!configFile(options) && configuredTarget()) {
      const detail = 'none here, so the tools and their queues are not checked';
      return [{ name, state: 'warning', detail, next: 'Give --config, or run doctor in the project.' }];
    }
    const { config, file, directory } = await loadConfig(options.config);
    const catalog = buildCatalog(config);
    return [
      { name, state: 'ok', detail: `${file}, ${plural(catalog.tools.size, 'tool')}` },
      catalog,
      openStore(config.blobs, directory),
    ];
  } catch (error) {
    return [failure(name, error)];
  }
}

async function blobs(store: BlobStore): Promise<Finding> {
  const name = 'blob store';
  try {
    await store.list(PINS)[Symbol.asyncIterator]().next();
    const address = configuredTarget()?.address;
    const remote = address !== undefined && !/^(localhost|127(\.\d+){3}|\[::1\])(:|$)/i.test(address);
    if (!remote || !(store instanceof FolderStore)) return { name, state: 'ok', detail: store.location };
    const detail = `${store.location} is a local folder, but the server is at ${address}: a worker elsewhere cannot undo what needs it`;
    return {
      name,
      state: 'warning',
      detail,
      next: 'Put it on a volume that every worker shares, or set `blobs: s3({ bucket })`.',
    };
  } catch (error) {
    return { ...failure(name, error), next: 'Check `blobs` in the config, and its permissions.' };
  }
}

async function binary(): Promise<Finding> {
  const name = 'Temporal CLI';
  try {
    if (configuredTarget()) return { name, state: 'skipped', detail: 'not needed with a configured server' };
    return { name, state: 'ok', detail: (await findTemporal({ install: false })).path };
  } catch (error) {
    const installable = error instanceof TakebackError && error.code === 'no-server';
    if (!installable || process.env.TAKEBACK_TEMPORAL_CLI) return failure(name, error);
    return { ...failure(name, error), state: 'warning', next: `Or let \`${plainCommand('dev')}\` install it.` };
  }
}

async function retention({ takeback, target }: Session, catalog: Catalog | undefined): Promise<Finding> {
  const name = 'retention';
  const { namespace } = target;
  const { retention: kept } = await linkOf(takeback).backend.namespace();
  const [longest] = [...(catalog?.tools.values() ?? [])]
    .map(({ tool, terms }) => ({ tool: tool.name, window: terms.undoWindow ?? 0 }))
    .sort((a, b) => b.window - a.window);
  const detail = `a finished saga can be shown and undone for ${formatDuration(kept)}`;
  if (!longest || longest.window <= kept) return { name, state: 'ok', detail };
  const days = Math.ceil(longest.window / DAY);
  return {
    name,
    state: 'failed',
    detail: `${detail}, but ${longest.tool} has an undo window of ${formatDuration(longest.window)}`,
    next: `temporal operator namespace update --namespace ${shellWord(namespace)} --retention ${days}d`,
  };
}

async function searchAttributes(client: Client): Promise<Finding[]> {
  const name = 'search attributes';
  const { missing } = await ensureSearchAttributes(client, { checkOnly: true });
  if (missing.length === 0) return [{ name, state: 'ok', detail: 'registered' }];
  // Sagas run without them, so they are no failure.
  return missing.map((each) => ({
    name,
    state: 'warning',
    detail: `${each.name}: ${each.reason}`,
    next: each.command,
  }));
}

async function workers({ takeback, target }: Session, catalog: Catalog | undefined): Promise<Finding[]> {
  const tools = [...(catalog?.tools.values() ?? [])];
  const queues = new Set([catalog?.taskQueue, ...tools.flatMap(({ terms }) => terms.queue ?? [])]);
  return Promise.all(
    [...queues].map(async (queue): Promise<Finding> => {
      const place = queue === undefined ? 'the default queue' : `queue ${queue}`;
      if (await takeback.hasWorker(queue)) return { name: 'worker', state: 'ok', detail: `serving ${place}` };
      if (target.source === 'embedded') return { name: 'worker', state: 'ok', detail: `each command serves ${place}` };
      const next = plainCommand('worker', undefined, ...(queue && queues.size > 1 ? ['--queue', queue] : []));
      return { name: 'worker', state: 'failed', detail: `none on ${place}`, next };
    }),
  );
}

async function* server(options: Options, catalog: Catalog | undefined): AsyncGenerator<Finding> {
  let session: Session | undefined;
  try {
    const logger = createLogger({ level: 'error' });
    session = await openSession({ directory: projectDirectory(options), worker: 'never', logger });
    const { address, namespace, source } = session.target;
    const client = session.takeback.temporal;
    yield {
      name: 'server',
      state: 'ok',
      detail: `${address} (${source === 'embedded' ? source : `from the ${source}`})`,
    };
    const kept = await retention(session, catalog);
    yield { name: 'namespace', state: 'ok', detail: namespace };
    yield kept;
    yield* await searchAttributes(client);
    yield* await workers(session, catalog);
  } catch (error) {
    yield failure('server', error);
  } finally {
    await session?.takeback.disconnect();
  }
}

/** Installs nothing and registers nothing. */
export async function* diagnose(options: Options): AsyncGenerator<Finding> {
  yield node();
  const [loaded, catalog, store] = await config(options);
  yield loaded;
  if (store) yield await blobs(store);
  const tools = [...(catalog?.tools.values() ?? [])].map(({ tool }) => tool);
  for (const diagnosis of diagnosesOf(tools)) yield* await diagnosis();
  const found = await binary();
  yield found;
  if (found.state === 'skipped' || (found.state === 'ok' && catalog)) yield* server(options, catalog);
  else yield { name: 'server', state: 'skipped', detail: 'not checked until you fix the above' };
}
