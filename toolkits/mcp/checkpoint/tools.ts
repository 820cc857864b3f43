// A server's tool as an operation of a workspace.
import { AsyncLocalStorage } from 'node:async_hooks';
import { basename } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { type Duration, parseDuration } from '../../../contract/common/duration.js';
import { TakebackError, Unavailable } from '../../../contract/errors.js';
import type { HookContext, ResultContext, Tool } from '../../../contract/tool.js';
import { displayPath } from '../../shared/tree/entry.js';
import { Root } from '../../shared/tree/root.js';
import { workspace } from '../../workspace/index.js';
import type { CallToolResult, Upstream } from '../contract.js';
import { UpstreamError } from '../errors.js';
import { serverCheckpoints } from './checkpoints.js';
import { sqliteFault } from './driver.js';
import { Folder } from './folder.js';
import { isDatabase } from './sqlite.js';

export interface FolderOptions {
  /** The folder, or the one file, that the server changes. A relative path counts from the working directory. */
  path: string | URL;
  /** Lines of a `.gitignore`. What they match is neither checkpointed nor restored. */
  ignore?: string[];
  /** How long the server may go on writing after it has answered. */
  settle?: Duration;
  /** For each call and each undo. The default is 5 minutes. */
  timeout?: Duration;
  /** The tools can have no effect elsewhere, so a call that changed nothing here has nothing to undo. */
  confined?: boolean;
}

export interface FolderTools {
  /** The fields that give this tool an undo. */
  undoable(name: string): Partial<Tool>;
  /** A `run` for any other tool that may write. It takes turns with the rest, so its changes are not taken for theirs. */
  inTurn(name: string, run?: Tool['run']): Tool['run'];
}

/** Many servers save a moment after they answer, so a call that has written nothing yet gets longer. */
const DEFAULT_SETTLE = { quiet: 300, firstWrite: 2000 };

/** By folder, since two servers may share one. */
const queues = new Map<string, LimitFunction>();
/** The queue whose turn this is. `inTurn` may wrap a contract's tool that checkpoints the same folder itself. */
const held = new AsyncLocalStorage<LimitFunction>();

async function mustHaveDriver(folder: Folder): Promise<void> {
  for (const path of await folder.databases()) {
    const fault = (await isDatabase(folder.at(path))) && (await sqliteFault());
    if (fault) throw new TakebackError('invalid-config', `${folder.at(path)} is a SQLite database, and ${fault}.`);
  }
}

/** Whether the server refused the request, or never got it. */
const hasEnded = (error: unknown): boolean =>
  error instanceof Unavailable || typeof (error as { code?: unknown }).code === 'number';

export async function folderTools(upstream: Upstream, options: FolderOptions): Promise<FolderTools> {
  const { path, ignore = [], timeout, confined } = options;
  const whileStopped = upstream.whileStopped?.bind(upstream);
  if (!whileStopped)
    throw new TakebackError('invalid-config', 'A checkpoint needs a server that takeback starts, and so can stop.');
  const folder = new Folder(path, ignore);
  const space = workspace({ root: folder.root, timeout, ...serverCheckpoints(folder, whileStopped) });
  await mustHaveDriver(folder);

  const settle = parseDuration(options.settle);
  const times = settle === undefined ? DEFAULT_SETTLE : { quiet: settle, firstWrite: settle };
  const queue = queues.get(folder.root) ?? pLimit(1);
  queues.set(folder.root, queue);
  /** The keys of the calls whose snapshot is still current, because no other tool has run since. */
  const fresh = new Set<string>();
  /** The calls that got no answer from a server that could not be stopped. They may still take effect. */
  const maybeRunning = new Set<string>();

  function turn<Context extends HookContext, T>(hook: (context: Context) => T): (context: Context) => Promise<T> {
    return async (context) => {
      if (held.getStore() === queue) return hook(context);
      return queue(() => {
        if (context.signal.aborted) throw new Unavailable('its time ran out while other calls used the folder');
        return held.run(queue, hook, context);
      });
    };
  }

  async function send(name: string, { args, signal, key }: HookContext): Promise<CallToolResult> {
    const start = settle === 0 ? '' : await folder.activity();
    let answer: CallToolResult;
    try {
      answer = await upstream.call(name, args as Record<string, unknown>, { signal });
    } catch (error) {
      // The server may still be running the call, so it is stopped before the folder is read.
      if (!hasEnded(error)) await whileStopped?.(() => Promise.resolve()).catch(() => maybeRunning.add(key));
      throw error;
    }
    if (settle !== 0) await folder.settle(answer.isError ? '' : start, times, signal);
    if (answer.isError) throw new UpstreamError(answer);
    return answer;
  }

  function mustHaveEnded(key: string): void {
    if (maybeRunning.has(key))
      throw new Error('the server did not answer and could not be stopped, so it may still write');
  }

  const sawNoChange = ({ before, after }: ResultContext): boolean =>
    !confined && after !== undefined && space.checkpoints.same(after as never, before as never);
  const noChange = `it changed nothing in ${displayPath(basename(folder.place))}, and any effect elsewhere stays`;

  function undoable(name: string): Partial<Tool> {
    const { name: _name, ...tool } = space.tool({ name, run: (context) => send(name, context) }) as Required<Tool>;
    return {
      ...tool,
      resources: () => [new Root(folder.place).resource('.')],
      snapshot: turn((context): unknown => {
        if (context.result === undefined) fresh.add(context.key);
        return tool.snapshot(context);
      }),
      run: turn(async (context): Promise<unknown> => {
        if (!fresh.delete(context.key)) throw new Unavailable('another tool ran after the checkpoint was taken');
        return Promise.resolve(tool.run(context)).finally(() => mustHaveEnded(context.key));
      }),
      lookup: turn((context) => (mustHaveEnded(context.key), tool.lookup(context))) as Tool['lookup'],
      undo: turn(tool.undo),
      stateParts: turn(tool.stateParts) as Tool['stateParts'],
      noUndo: (context) => context.result !== null && sawNoChange(context),
      verifyUndo: turn(async (context: Parameters<typeof tool.verifyUndo>[0]) => {
        const verdict = await tool.verifyUndo(context);
        return verdict === true && sawNoChange(context) ? { residue: noChange } : verdict;
      }) as Tool['verifyUndo'],
    };
  }

  const inTurn: FolderTools['inTurn'] = (name, run) =>
    turn((context): unknown => {
      fresh.clear();
      if (run) return run(context);
      return upstream.call(name, context.args as Record<string, unknown>, { signal: context.signal });
    });

  return { undoable, inTurn };
}
