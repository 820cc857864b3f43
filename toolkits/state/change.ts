// A change as a tool. The new state is a function of `before` alone, so no repeat can apply it twice.
import { z } from 'zod';
import { messageOf, Refused } from '../../contract/errors.js';
import type { Json } from '../../contract/common/json.js';
import { clip, oneLine } from '../../contract/common/text.js';
import type { Tool } from '../../contract/tool.js';
import { storable } from '../../contract/common/storable.js';
import { withDefaults } from '../shared/options.js';
import { saveUndoRecordOfState } from '../shared/undo-record.js';
import type { AnyChange, Written } from './options.js';
import { type Call, type Store, words } from './store.js';

type Prepared = Call & { before: unknown };

/** " to 42" for a number, a boolean or a string, and nothing for any other. */
export function toValue(value: unknown): string {
  const isScalar = typeof value === 'number' || typeof value === 'boolean' || (typeof value === 'string' && value);
  return isScalar ? ` to ${clip(oneLine(String(value)), 60)}` : '';
}

function outcome(store: Store, apply: AnyChange['apply'], { before, args, key, startedAt }: Prepared): Written<Json> {
  try {
    const next: unknown = apply(structuredClone(before), structuredClone(args), { key, startedAt });
    if (next === undefined) throw new Error('apply must return the new state');
    const value = storable('the new state', next, Infinity);
    const misfit = store.options.schema?.safeParse(value).error;
    if (misfit) throw new Error(`the new state does not fit the schema: ${oneLine(z.prettifyError(misfit))}`);
    return { value, changed: !store.same(value, before) };
  } catch (error) {
    throw new Refused(messageOf(error));
  }
}

export function changeTool(store: Store, name: string, { apply, input, ...overlay }: AnyChange): Tool {
  const { select, defaults } = store.options;
  const action = words(name).replace(/^./, (first) => first.toUpperCase());
  return {
    name: `${store.options.name}.${name}`,
    description: `${action} in the ${words(store.options.name)}. Returns the new state. It can be undone.`,
    input: (input ?? z.object({})).safeExtend(select?.shape ?? {}),
    reversibility: 'compensable',
    // Sagas lock the state, so none loses an update or mistakes another saga's write for its own.
    resources: store.resources,
    snapshot: (call: Call) => store.get(call),
    same: store.same,
    changedNothing: ({ result }) => !(result as Written<Json>).changed,
    async run(call) {
      const written = outcome(store, apply, call);
      if (written.changed) await store.set(call, written.value, call.before);
      call.wrote(written.value, { shown: true });
      return written;
    },
    async lookup(call: Prepared) {
      const written = outcome(store, apply, call);
      const found = { result: written, after: written.value };
      if (!written.changed) return found;
      const now = await store.get(call);
      if (store.same(now, written.value)) return found;
      if (store.same(now, call.before)) return null;
      // Someone may have overwritten the write, so this is no proof that it did not happen.
      throw new Error(`${store.label(call)} is neither as it was nor as the call would have left it`);
    },
    async undo(call) {
      const unconditional = call.force || call.after === undefined;
      const state: unknown = unconditional ? await store.get(call) : call.after;
      // The ledger holds the state that the call left, but not one that someone else wrote.
      if (unconditional) await saveUndoRecordOfState(call, { name: `${store.options.name}.json`, state });
      await store.set(call, call.before, state);
    },
    describe: (call: Prepared) => `${action} in ${store.label(call)}`,
    describeUndo: (call) => `Put ${store.label(call)} back${toValue(call.before) || ' as it was'}`,
    ...withDefaults(defaults, overlay),
    preview:
      overlay.preview ??
      defaults?.preview ??
      ((call: Prepared) => ({ from: call.before, to: outcome(store, apply, call).value })),
  };
}
