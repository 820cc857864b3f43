// A server's tools as takeback's, with a contract laid over them.
import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf, Refused, TakebackError, Unavailable } from '../../../contract/errors.js';
import { isObject } from '../../../contract/json.js';
import { toolSchema } from '../../../contract/plan/schema.js';
import { didYouMean } from '../../../contract/suggest.js';
import { clip, excerpt } from '../../../contract/text.js';
import type { Schema, Tool } from '../../../contract/tool.js';
import { mcpTarget } from '../targets.js';
import type { CallToolResult, Contract, Overlay, Upstream, UpstreamTool } from './contract.js';
import { knownContract } from './contracts/index.js';
import { UpstreamError } from './errors.js';

interface WrappedTool {
  tool: Tool;
  listed: UpstreamTool;
  /** It only reads, and its contract adds nothing for a saga to enforce. */
  plainRead: boolean;
  /** A plain read that this objects to goes through the saga, which refuses it. */
  screen?: Overlay['screen'];
  /** The server's own `isError` answer to a recent step, which the ledger holds only as a message. */
  errorOf(saga: string, step: string): CallToolResult | undefined;
}

const ERRORS_KEPT = 100;
const DESCRIPTIVE = ['reversibility', 'description', 'describe', 'owner'];

/** A schema that cannot be compiled is left to the server to enforce. */
function usable(schema: Schema): Schema {
  try {
    toolSchema(schema);
    return schema;
  } catch {
    return { type: 'object' };
  }
}

async function overlaysFor(upstream: Upstream, given?: Contract): Promise<Map<string, Overlay>> {
  const invalid = (problem: string): TakebackError =>
    new TakebackError('invalid-config', `The contract for ${excerpt(upstream.info.name)} ${problem}`);
  let overlays: unknown;
  try {
    const contract = given ?? knownContract(upstream);
    overlays = contract ? await contract(upstream) : {};
  } catch (error) {
    throw invalid(`failed: ${messageOf(error)}`);
  }
  if (!isObject(overlays) || !Object.values(overlays).every(isObject))
    throw invalid("must return an object with each tool's fields under the tool's name.");
  const names = upstream.tools.map(({ name }) => name);
  const stray = given && Object.keys(overlays).find((name) => !names.includes(name));
  if (stray) throw invalid(`names ${excerpt(stray)}, which the server does not have${didYouMean(stray, names)}`);
  return new Map(Object.entries(overlays as Record<string, Partial<Tool>>));
}

/** With a `prefix`, the tool `write` is `prefix.write`. */
export async function wrapTools(server: Upstream, prefix?: string, contract?: Contract): Promise<WrappedTool[]> {
  const errors = new Map<string, CallToolResult>();
  const running = new AsyncLocalStorage<{ name: string; place: string }>();
  /** Within a `run` or an `undo`, whether a call has gone out. */
  const writing = new AsyncLocalStorage<{ sent: boolean }>();
  const upstream: Upstream = {
    ...server,
    async call(name, args, options) {
      const attempt = writing.getStore();
      const result = await server.call(name, args, options).catch((error: unknown) => {
        // That this call could not be sent says nothing of those before it.
        throw attempt?.sent && error instanceof Unavailable ? new Error(error.message) : error;
      });
      if (attempt) attempt.sent = true;
      const step = running.getStore();
      if (result.isError && step?.name === name) errors.set(step.place, result);
      for (const oldest of [...errors.keys()].slice(0, -ERRORS_KEPT)) errors.delete(oldest);
      return result;
    },
  };
  const overlays = await overlaysFor(upstream, contract);
  const nameOf = (name: string): string => [prefix, name.replace(/^\W|[^\w.-]/g, '_')].filter(Boolean).join('.');
  const sibling = (name?: string): string | undefined =>
    server.tools.some((tool) => tool.name === name) ? nameOf(name!) : name;

  const target = mcpTarget(server);
  return server.tools.map((listed) => {
    const { name, description, inputSchema, annotations } = listed;
    const { screen, ...overlay } = overlays.get(name) ?? {};
    const { undo } = overlay;
    const run: Tool['run'] =
      overlay.run ?? (({ args, signal }) => upstream.call(name, args as Record<string, unknown>, { signal }));
    const tool: Tool = {
      description,
      input: usable(inputSchema),
      reversibility: annotations?.readOnlyHint === true ? 'read' : 'irreversible',
      timeout: '60s',
      target,
      describe: ({ args }) => `Call ${nameOf(name)} with ${clip(JSON.stringify(args), 200)}`,
      ...overlay,
      name: nameOf(name),
      alternative: sibling(overlay.alternative),
      correction: sibling(overlay.correction),
      undo: undo && ((context): unknown => writing.run({ sent: false }, undo, context)),
      async run(context) {
        const objection = await screen?.(context.args as Record<string, unknown>, context.signal);
        if (objection) throw new Refused(objection);
        const place = `${context.saga}\n${context.step}`;
        const result: unknown = await running.run({ name, place }, (): unknown =>
          writing.run({ sent: false }, run, context),
        );
        // Whoever wrote `run`, an error is never taken for success.
        if (isObject(result) && result.isError === true) throw new UpstreamError(result as CallToolResult);
        return result;
      },
    };
    return {
      tool,
      listed,
      screen,
      plainRead: tool.reversibility === 'read' && Object.keys(overlay).every((key) => DESCRIPTIVE.includes(key)),
      errorOf: (saga, step) => errors.get(`${saga}\n${step}`),
    };
  });
}
