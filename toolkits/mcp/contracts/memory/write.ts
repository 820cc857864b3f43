// A write to the memory server's graph. Every hook goes through the server, so it may run anywhere.
import { isAbsolute } from 'node:path';
import { Conflict } from '../../../../contract/errors.js';
import { jsonPart } from '../../../../contract/ledger/comparison.js';
import { sha256 } from '../../../../contract/common/hash.js';
import { canonical, sameJson } from '../../../../contract/common/json.js';
import type { HookContext, Tool, UndoContext } from '../../../../contract/tool.js';
import { restoredByOthers, saveUndoRecordOfState } from '../../../shared/undo-record.js';
import type { CallToolResult, Upstream } from '../../contract.js';
import { conflictOver, type RestorePlan, planRestore } from './restore-plan.js';
import {
  byKey,
  changesBetween,
  type Fact,
  type Graph,
  graphSchema,
  keyOf,
  sameFacts,
  displayFact,
  displayFacts,
} from './graph.js';
import { read, textOf, write, WRITE_DEFAULTS } from '../server.js';

export interface GraphWrite<Args> {
  /** The facts that the call, or its undo, could change. */
  scope: (args: Args, graph: Graph) => Fact[];
  /** What the call makes of them. */
  apply: (args: Args, before: Fact[]) => Fact[];
  /** The server's answer when it succeeds. */
  answer: (args: Args, added: Fact[]) => CallToolResult;
  /** For a call that skips what exists: arguments that name only what its answer says it added. */
  narrow?: (answer: unknown) => Args;
  /** Whether the call is sure to end in an error. */
  fails?: (args: Args, graph: Graph) => boolean;
}

type State = { store: string; facts: Fact[]; fails?: boolean; left?: true };

/** Tells one graph from another, without putting a command line in the ledger. */
function storeOf({ env: { MEMORY_FILE_PATH: file = '' }, command }: Upstream): string {
  return isAbsolute(file) ? file : sha256(canonical([command, file]));
}

export function graphWrite<Args>(upstream: Upstream, name: string, operation: GraphWrite<Args>): Partial<Tool> {
  type Call = HookContext<Args> & { before: State };
  type Undo = UndoContext<Args, unknown, State>;
  const { scope, apply, answer, narrow, fails } = operation;
  const store = storeOf(upstream);
  const left = (args: Args, before: State): State => ({ store, facts: apply(args, before.facts), left: true });
  const readGraph = async (signal: AbortSignal): Promise<Graph> =>
    graphSchema.parse(JSON.parse(textOf(await read(upstream, 'read_graph', {}, signal))));

  function mustBeSameStore({ before, force }: { before: State; force?: boolean }): void {
    if (before.store !== store && !force) throw new Conflict('the call was made on another memory file');
  }

  async function planFor(call: Undo): Promise<RestorePlan & { graph: Graph }> {
    mustBeSameStore(call);
    const { args, before, signal } = call;
    // A call that an operator resolved by hand has no `after`.
    const after = (call.after as State | null | undefined) ?? left(args, before);
    const graph = await readGraph(signal);
    return { ...planRestore(before.facts, after.facts, scope(args, graph), graph), graph };
  }

  /** The facts that someone else has put back, as a sentence names them. */
  async function namesOfOthers(call: Undo, back: RestorePlan['back']): Promise<string[]> {
    return (await restoredByOthers(call, [...back.keys()])).map((key) => displayFact(back.get(key) as Fact));
  }

  function summaryOf(before: State, after: State, verbs: [added: string, removed: string], otherwise: string): string {
    const changes = changesBetween(before.facts, after.facts);
    const [added, removed] = [changes.flatMap((each) => each.after), changes.flatMap((each) => each.before)];
    if (changes.length === 0) return otherwise;
    return added.length > 0 ? `${verbs[0]} ${displayFacts(added)}` : `${verbs[1]} ${displayFacts(removed)}`;
  }

  return {
    ...WRITE_DEFAULTS,
    // Each write replaces the whole file, and two servers can reach one file by different names.
    resources: ['mcp:memory'],
    // The state that a call left matches any other, because `planRestore` compares fact by fact.
    same: (a: State, b: State) => b.left === true || (sameFacts(a.facts, b.facts) && a.fails === b.fails),
    changedNothing: ({ before, after }: Call & { after?: State }) =>
      after !== undefined && changesBetween(before.facts, after.facts).length === 0,

    stateParts({ before, after, now }: { before: State; after?: State; now?: State }) {
      const inOrder = (state?: State): unknown => state?.facts.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
      return { parts: [jsonPart('The facts in memory', [before, after, now].map(inOrder), ['facts'])] };
    },

    async snapshot({ args, signal }: HookContext<Args>): Promise<State> {
      const graph = await readGraph(signal);
      return { store, facts: scope(args, graph), ...(fails?.(args, graph) && { fails: true }) };
    },

    async run({ args, before, signal, wrote }: Call & { wrote: (after: State, options: { shown: true }) => void }) {
      const isUnchanged = async (): Promise<boolean> => sameFacts(scope(args, await readGraph(signal)), before.facts);
      const result = await write(upstream, name, args as Record<string, unknown>, signal, isUnchanged);
      wrote(left(narrow ? narrow(JSON.parse(textOf(result))) : args, before), { shown: true });
      return result;
    },

    async lookup(call: Call) {
      mustBeSameStore(call);
      const { args, before, signal } = call;
      const after = left(args, before);
      const changes = changesBetween(before.facts, after.facts);
      const now = byKey(scope(args, await readGraph(signal)));
      const allAs = (side: 'before' | 'after'): boolean =>
        changes.every((change) => sameFacts(now.get(change.key), change[side]));
      if (allAs('after') && !(before.fails && changes.length === 0)) {
        const existed = byKey(before.facts);
        return {
          result: answer(
            args,
            after.facts.filter((fact) => !existed.has(keyOf(fact))),
          ),
          after,
        };
      }
      if (allAs('before')) return null;
      throw new Error('someone else has changed the same facts, so whether the call came first is not known');
    },

    async undo(call: Undo) {
      const { signal, force } = call;
      const { calls, conflicts, restoring, back, graph } = await planFor(call);
      const conflict = force ? undefined : conflictOver(conflicts);
      if (conflict) throw conflict;
      const alreadyBack = await namesOfOthers(call, back);
      const state = conflicts.length > 0 ? conflicts : undefined;
      if (calls.length > 0) await saveUndoRecordOfState(call, { name: 'memory.json', state, restoring });
      const isUnchanged = async (): Promise<boolean> => sameJson(await readGraph(signal), graph);
      for (const [index, [tool, args]] of calls.entries()) {
        signal.throwIfAborted();
        await write(upstream, tool, args, signal, isUnchanged).catch((cause: unknown) => {
          throw index === 0 ? cause : new Error('it stopped part of the way', { cause });
        });
      }
      return { alreadyBack };
    },
    async verifyUndo(call: Undo) {
      try {
        const { calls, back } = await planFor(call);
        if (calls.length > 0) return 'the graph is not as it was before the call';
        const alreadyBack = call.interrupted ? await namesOfOthers(call, back) : [];
        return alreadyBack.length === 0 || { alreadyBack };
      } catch (error) {
        if (error instanceof Conflict) return error.message;
        throw error;
      }
    },

    describe: ({ args, before }: Call) =>
      summaryOf(before, left(args, before), ['Remember', 'Forget'], 'Leave the memory as it is'),
    describeUndo: ({ args, before, after }: Call & { after?: State }) =>
      summaryOf(before, after ?? left(args, before), ['Forget', 'Restore'], 'Leave the memory as it is'),
  };
}
