// A server's tools as takeback's, with a contract laid over them.
import { AsyncLocalStorage } from 'node:async_hooks';
import { isToolName } from '../../contract/catalog/schema.js';
import { messageOf, Refused, TakebackError, Unavailable } from '../../contract/errors.js';
import { READS_IN_TURN } from '../../contract/plan/read-groups.js';
import { isObject } from '../../contract/common/json.js';
import { releaseNumbers } from '../../platform/mcp/exact-numbers.js';
import { forwarded } from '../../platform/mcp/forwarded.js';
import type { Requester } from '../../platform/mcp/requester.js';
import { toolSchema } from '../../contract/plan/schema/index.js';
import { didYouMean } from '../../contract/common/suggest.js';
import { clip, excerpt } from '../../contract/common/text.js';
import type { Schema, Tool } from '../../contract/tool.js';
import { mcpTarget } from '../shared/targets.js';
import type { CallToolResult, Contract, Overlay, Upstream, UpstreamTool } from './contract.js';
import { knownContract } from './contracts/index.js';
import { UpstreamError } from './errors.js';
import { ledgerNames } from './names.js';
import { Requesters } from './requesters.js';
import type { RunningUpstream } from './upstream.js';

interface WrappedTool {
  tool: Tool;
  listed: UpstreamTool;
  /** It only reads, and its contract adds nothing for a saga to enforce. */
  plainRead: boolean;
  /** A plain read that this objects to goes through the saga, which refuses it. */
  screen?: Overlay['screen'];
  /** The clients that wait for its calls. */
  requesters: Requesters;
  /** The server's own `isError` answer to a recent step, which the ledger holds only as a message. */
  errorOf(saga: string, step: string): CallToolResult | undefined;
}

/** A `run` or an `undo` that is under way. */
interface Attempt {
  server: RunningUpstream;
  /** Whether a call has gone out. */
  sent: boolean;
  /** Only for a `run`. */
  step?: { name: string; place: string; requester?: Requester };
}

/** One for all servers, since each storage slows every promise in the process. */
const attempts = new AsyncLocalStorage<Attempt>();

const ERRORS_KEPT = 100;
const DESCRIPTIVE = ['name', 'reversibility', 'description', 'describe', 'owner'];

/** A call that outlasts its time is cancelled, and then nobody knows what it did. */
const TIMEOUT = '10m';
/** With `settleWithin`, a lost call is sent again once its time is up, so a long time would only delay that. */
const TIMEOUT_IF_SETTLED = '60s';

/** A schema that cannot be compiled is left to the server to enforce. */
function usable(schema: object): Schema {
  try {
    const input = forwarded(schema);
    if (toolSchema(input).view.allows('object')) return input;
  } catch {
    // It gets the schema that allows any object.
  }
  return forwarded({ type: 'object' });
}

async function overlaysFor(upstream: Upstream, given?: Contract): Promise<Map<string, Overlay>> {
  const invalid = (problem: string): TakebackError =>
    new TakebackError('invalid-config', `The contract for ${excerpt(upstream.info.name)} ${problem}`);
  let overlays: unknown;
  try {
    const contract = given ?? knownContract(upstream);
    overlays = contract ? await contract(upstream) : {};
  } catch (error) {
    throw error instanceof TakebackError ? error : invalid(`failed: ${messageOf(error)}`);
  }
  if (!isObject(overlays) || !Object.values(overlays).every(isObject))
    throw invalid("must return an object with each tool's fields under the tool's name.");
  const names = upstream.tools.map(({ name }) => name);
  const stray = given && Object.keys(overlays).find((name) => !names.includes(name));
  if (stray) throw invalid(`names ${excerpt(stray)}, which the server does not have${didYouMean(stray, names)}`);
  for (const [tool, { name }] of Object.entries(overlays as Record<string, { name?: unknown }>))
    if (name !== undefined && !isToolName(name))
      throw invalid(`gives ${excerpt(tool)} the name ${excerpt(name)}. Use letters, digits, "_", "-" and dots.`);
  return new Map(Object.entries(overlays as Record<string, Partial<Tool>>));
}

/** With a `prefix`, the tool `write` is `prefix.write`. `taken` has the names of the config's other tools. */
export async function wrapTools(
  server: RunningUpstream,
  prefix?: string,
  contract?: Contract,
  taken?: string[],
): Promise<WrappedTool[]> {
  const errors = new Map<string, CallToolResult>();
  const upstream: Upstream = {
    ...server,
    async call(name, args, options) {
      const attempt = attempts.getStore()?.server === server ? attempts.getStore() : undefined;
      const step = attempt?.step;
      const requester = step?.name === name ? step.requester : undefined;
      const result = await server.call(name, args, { ...options, requester }).catch((error: unknown) => {
        // An earlier request of this attempt was sent, so the attempt may have had an effect.
        const notRun = error instanceof Unavailable || error instanceof Refused;
        throw attempt?.sent && notRun ? new Error(error.message) : error;
      });
      if (attempt) attempt.sent = true;
      if (result.isError && step?.name === name) errors.set(step.place, result);
      for (const oldest of [...errors.keys()].slice(0, -ERRORS_KEPT)) errors.delete(oldest);
      return result;
    },
  };
  const overlays = await overlaysFor(upstream, contract);
  const offered = server.tools.filter(({ name }) => !overlays.get(name)?.hidden);
  const names = ledgerNames(
    new Map(offered.map(({ name }) => [name, overlays.get(name)?.name ?? name])),
    prefix,
    taken,
  );
  const sibling = (name?: string): string | undefined => (name === undefined ? name : (names.get(name) ?? name));

  const target = mcpTarget(server);
  return offered.map((listed) => {
    const { name, description, inputSchema, annotations } = listed;
    const { screen, hidden: _hidden, ...overlay } = overlays.get(name) ?? {};
    const ownName = names.get(name) ?? name;
    const input = overlay.input ?? usable(inputSchema);
    const requesters = new Requesters(input);
    const { undo } = overlay;
    const run: Tool['run'] =
      overlay.run ?? (({ args, signal }) => upstream.call(name, args as Record<string, unknown>, { signal }));
    const tool: Tool = {
      description,
      reversibility: annotations?.readOnlyHint === true ? 'read' : 'irreversible',
      timeout: overlay.settleWithin === undefined ? TIMEOUT : TIMEOUT_IF_SETTLED,
      target,
      describe: ({ args }) => `Call ${ownName} with ${clip(releaseNumbers(JSON.stringify(args)), 200)}`,
      ...overlay,
      name: ownName,
      input,
      alternative: sibling(overlay.alternative),
      correction: sibling(overlay.correction),
      undo: undo && ((context): unknown => attempts.run({ server, sent: false }, undo, context)),
      async run(context) {
        const objection = await screen?.(context.args as Record<string, unknown>, context);
        if (objection) throw new Refused(objection);
        const place = `${context.saga}\n${context.step}`;
        const requester = await requesters.of(place, context.args);
        if (requester?.cancelled.aborted) throw new Refused('the client cancelled the call');
        const result: unknown = await attempts.run(
          { server, sent: false, step: { name, place, requester } },
          run,
          context,
        );
        // Whoever wrote `run`, an error is never taken for success.
        if (isObject(result) && result.isError === true) throw new UpstreamError(result as CallToolResult);
        return result;
      },
    };
    return {
      // A server's read can change what the next one sees, such as its working directory or its open page.
      tool: Object.assign(tool, { [READS_IN_TURN]: true }),
      listed,
      screen,
      requesters,
      plainRead: tool.reversibility === 'read' && Object.keys(overlay).every((key) => DESCRIPTIVE.includes(key)),
      errorOf: (saga, step) => errors.get(`${saga}\n${step}`),
    };
  });
}
