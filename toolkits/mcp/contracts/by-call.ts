// A tool whose calls differ in kind: one only reads, another can be undone, a third needs an approval.
import { isObject, sameJson } from '../../../contract/common/json.js';
import type { Reversibility } from '../../../contract/ledger/ledger.js';
import type { HookContext, Tool } from '../../../contract/tool.js';
import type { CallToolResult } from '../contract.js';
import { WRITE_DEFAULTS } from './server.js';

/** How one call is handled, as JSON. It is recorded, so the undo works on the place that the call did. */
export interface Choice {
  reversibility: Reversibility;
}

/** The hooks for one choice. A snapshot must be an object. */
export type Hooks = Pick<Tool, 'run' | 'describe'> &
  Pick<Tool, 'snapshot' | 'same' | 'lookup' | 'postconditions' | 'changedNothing' | 'preview'> &
  Pick<Tool, 'undo' | 'verifyUndo' | 'describeUndo' | 'resources' | 'stateParts'>;

/** A snapshot that is taken for an undo is given only the call's result, so the result carries the choice too. */
const CHOICE = 'takeback/choice';

/** `choose` only reads. It throws `Refused` for a call that cannot work. */
export function byCall<C extends Choice>(
  choose: (call: HookContext) => Promise<C>,
  hooksFor: (choice: C) => Hooks,
): Partial<Tool> {
  type State = { choice?: C };
  // Each activity has a logger of its own, which serves as the cache key. It chooses once, so its snapshot and its reversibility agree.
  const chosen = new WeakMap<HookContext['log'], Promise<C>>();
  function choiceNow(call: HookContext): Promise<C> {
    const choice = chosen.get(call.log) ?? choose(call);
    chosen.set(call.log, choice);
    return choice;
  }
  const choiceOf = ({ before }: { before: unknown }): C => (before as Required<State>).choice;
  const recorded = (call: { before: unknown }): Hooks => hooksFor(choiceOf(call));
  function withChoice(result: unknown, choice: C): CallToolResult {
    const answer = (result ?? { content: [] }) as CallToolResult;
    return { ...answer, _meta: { ...answer._meta, [CHOICE]: choice } };
  }

  return {
    ...WRITE_DEFAULTS,
    // What a failed call left may be work that someone wants, such as a merge with conflicts.
    onBroken: 'keep',
    reversibility: async (call) => (await choiceNow(call)).reversibility,
    async resources(call) {
      const { resources = [] } = hooksFor(await choiceNow(call));
      return typeof resources === 'function' ? resources(call) : resources;
    },
    async snapshot(call) {
      const carried = (call.result as CallToolResult | undefined)?._meta?.[CHOICE];
      const choice = isObject(carried) ? (carried as C) : await choiceNow(call);
      return { ...((await hooksFor(choice).snapshot?.(call)) as object), choice };
    },
    same({ choice: first, ...a }: State, { choice: second, ...b }: State) {
      if (first && second && !sameJson(first, second)) return false;
      const choice = first ?? second;
      return ((choice && hooksFor(choice).same) ?? sameJson)(a, b);
    },
    run: async (call) => withChoice(await recorded(call).run(call), choiceOf(call)),
    async lookup(call) {
      const { lookup } = recorded(call);
      if (choiceOf(call).reversibility === 'read') return null;
      if (!lookup) throw new Error('the server cannot be asked whether this call happened');
      const found = await lookup(call);
      return found && { ...found, result: withChoice(found.result, choiceOf(call)) };
    },
    undo(call) {
      const { undo } = recorded(call);
      if (!undo) throw new Error('this call has no undo');
      return undo(call);
    },
    verifyUndo: (call) => recorded(call).verifyUndo?.(call),
    stateParts: (call) => recorded(call).stateParts?.(call),
    changedNothing: (call) => recorded(call).changedNothing?.(call) ?? false,
    postconditions: {
      async finished(call) {
        for (const check of Object.values(recorded(call).postconditions ?? {})) {
          const objection = await check(call);
          if (objection) return objection;
        }
        return undefined;
      },
    },
    describe: (call) => recorded(call).describe?.(call) ?? '',
    describeUndo: (call) => recorded(call).describeUndo?.(call) ?? 'This call has no undo',
    preview: (call) => recorded(call).preview?.(call) ?? null,
  };
}
