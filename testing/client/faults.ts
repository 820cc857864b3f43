// Makes a tool's next `run` or `undo` go wrong in one of the ways that real requests do.
import { TimedOut } from '../../activities/hooks/failure.js';
import type { Catalog, CatalogEntry } from '../../contract/catalog/catalog.js';
import { TakebackError, Unavailable } from '../../contract/errors.js';
import { parseDuration } from '../../contract/common/duration.js';
import { suggest } from '../../contract/common/suggest.js';
import { excerpt } from '../../contract/common/text.js';
import type { HookContext } from '../../contract/tool.js';
import type { MemoryRuntime } from '../memory/index.js';

const FAULTS = ['lost-answer', 'late', 'unavailable', 'crash'] as const;
const HOOKS = ['run', 'undo'] as const;
/** How long after its timeout a late request lands, for a tool with no `settleWithin`. */
const LATE_BY = 1000;

/**
 * - `lost-answer`: the request takes effect, and gets no answer.
 * - `late`: it gets no answer, and takes effect after its timeout, halfway through the tool's `settleWithin`.
 * - `unavailable`: the provider turns it away, and nothing happens.
 * - `crash`: it takes effect, and the worker dies before it reports that. Another worker takes over.
 */
export type ToolFault = (typeof FAULTS)[number];

export interface FaultOptions {
  /** The hook whose requests fail. The default is `run`. */
  on?: (typeof HOOKS)[number];
  /** How many requests in a row fail. The default is 1. */
  times?: number;
}

function requireOneOf(what: string, given: unknown, known: readonly string[]): void {
  if (!known.includes(given as string))
    throw new TakebackError('usage', `fault: there is no ${what} ${excerpt(given)}${suggest(String(given), known)}`);
}

export class Faults {
  /** The catalog, with tools that the faults act on. */
  readonly catalog: Catalog;
  /** By hook and tool, in the order that they are used. */
  readonly #queued = new Map<string, { fault: ToolFault; left: number }[]>();

  constructor(
    catalog: Catalog,
    private readonly clock: MemoryRuntime['clock'],
    private readonly crashWorker: () => void,
  ) {
    const tools = [...catalog.tools].map(([name, entry]) => {
      const hooks = HOOKS.filter((hook) => entry.tool[hook]).map((hook) => [hook, this.#wrap(entry, hook)] as const);
      return [name, { ...entry, tool: { ...entry.tool, ...Object.fromEntries(hooks) } }] as const;
    });
    this.catalog = { ...catalog, tools: new Map(tools) };
  }

  add(tool: string, fault: ToolFault, options: FaultOptions = {}): void {
    const { on = 'run', times = 1 } = options;
    requireOneOf('tool', tool, [...this.catalog.tools.keys()]);
    requireOneOf('fault', fault, FAULTS);
    for (const name of Object.keys(options)) requireOneOf('option', name, ['on', 'times']);
    requireOneOf('hook', on, HOOKS);
    if (!this.catalog.tools.get(tool)?.tool[on]) throw new TakebackError('usage', `fault: ${tool} has no ${on}.`);
    if (!(times >= 1 && Math.floor(times) === times))
      throw new TakebackError('usage', `fault: times must be a whole number from 1 up, got ${excerpt(times)}.`);
    const key = `${on} ${tool}`;
    this.#queued.set(key, [...(this.#queued.get(key) ?? []), { fault, left: times }]);
  }

  #wrap({ tool, terms }: CatalogEntry, hook: (typeof HOOKS)[number]): (context: HookContext) => unknown {
    const send = (context: HookContext): unknown => tool[hook]?.(context as never);
    /** Whatever the provider answers, nobody hears it. */
    const sendUnheard = async (context: HookContext): Promise<void> => {
      const ignore = (): void => undefined;
      const unheard = { ...context, signal: new AbortController().signal, record: ignore, wrote: ignore };
      await Promise.resolve(unheard).then(send).catch(ignore);
    };
    const sendLate = async (context: HookContext): Promise<void> => {
      const { settleWithin } = tool;
      const within = parseDuration(typeof settleWithin === 'function' ? await settleWithin(context) : settleWithin);
      const delay = context.notAfter.getTime() + (within === undefined ? LATE_BY : within / 2) - this.clock.now();
      this.clock.setTimeout(() => void this.clock.holdWhile(() => sendUnheard(context), terms.timeout), delay);
    };
    const noAnswer = (fault: ToolFault): Promise<never> =>
      Promise.reject(new TimedOut(`no answer (the test client's "${fault}" fault)`));

    return (context) => {
      const next = this.#queued.get(`${hook} ${tool.name}`)?.find(({ left }) => left > 0);
      if (!next) return send(context);
      next.left--;
      switch (next.fault) {
        case 'unavailable':
          throw new Unavailable();
        case 'lost-answer':
          return sendUnheard(context).then(() => noAnswer(next.fault));
        case 'crash':
          return sendUnheard(context).then(this.crashWorker);
        case 'late':
          return sendLate(context).then(() => noAnswer(next.fault));
      }
    };
  }
}
