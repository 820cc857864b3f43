// In JavaScript, `args.cnets > 20_000` is false, and would let every call pass. These arguments report such a read.
import { didYouMean } from '../../contract/common/suggest.js';
import { excerpt } from '../../contract/common/text.js';
import type { ToolSchema } from '../../contract/plan/schema/index.js';
import type { SchemaView } from '../../contract/plan/schema/view.js';

/** `await` and `JSON.stringify` read these from any object. */
const PROBES = ['then', 'toJSON'];

/** A copy of `args` that calls `onUnknown` when a field is read that the schema rules out. */
export function strictArgs(args: unknown, { view, strips }: ToolSchema, onUnknown: (what: string) => void): unknown {
  function watch(value: unknown, at: SchemaView, path: string): unknown {
    // A transform can add a field, of which the schema says nothing.
    if (at.opaque || typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item, index) => watch(item, at.member(index), `${path}[${index}]`));
    if (Object.getPrototypeOf(value) !== Object.prototype) return value;
    const fields = Object.entries(value).map(([key, item]) => [key, watch(item, at.member(key), `${path}.${key}`)]);
    const isClosed = at.allows('object') && (strips || at.forbidsOtherKeys);
    return new Proxy(Object.fromEntries(fields) as Record<string | symbol, unknown>, {
      get(copy, key) {
        if (isClosed && typeof key === 'string' && !(key in copy) && !PROBES.includes(key) && at.member(key).absent)
          onUnknown(`${excerpt(`${path}.${key}`)}, which the tool's input does not have${didYouMean(key, at.keys)}`);
        return copy[key];
      },
    });
  }
  return watch(args, view, 'args');
}
