import { z } from 'zod';
import type { Tool, TypedTool } from '../../contract/tool.js';
import { declared } from '../../contract/typed/toolkit.js';
import { checkOptions } from '../shared/options.js';
import { changeTool, toValue } from './change.js';
import { type AnyOptions, optionsSchema, type StateOptions, type Written } from './options.js';
import { type Call, Store, words } from './store.js';

export type { StateOptions, Written } from './options.js';

type Given<Schema> = Schema extends z.ZodObject ? z.input<Schema> : unknown;
type Parsed<Schema> = Schema extends z.ZodObject ? z.output<Schema> : unknown;
type Joined<Select, Input> = z.ZodType<Parsed<Select> & Parsed<Input>, Given<Select> & Given<Input>>;

type ChangeTool<Name extends string, State, Select, Inputs> = unknown extends Inputs
  ? TypedTool<`${Name}.${string}`, undefined, Written<State>>
  : {
      [Change in keyof Inputs & string]: TypedTool<`${Name}.${Change}`, Joined<Select, Inputs[Change]>, Written<State>>;
    }[keyof Inputs & string];

type StateTool<Name extends string, State, Select, Inputs> =
  | TypedTool<`${Name}.get`, Joined<Select, undefined>, { value: State }>
  | TypedTool<`${Name}.set`, Joined<Select, z.ZodObject<{ value: z.ZodAny }>>, Written<State>>
  | ChangeTool<Name, State, Select, Inputs>;

/** Reversible tools for JSON behind your own `get` and `set`. Write `get` above the rest, so that its type flows down. */
export function state<
  State,
  Select extends z.ZodObject | undefined = undefined,
  Inputs = unknown,
  Name extends string = string,
>(options: StateOptions<State, Select, Inputs> & { name: Name }): StateTool<NoInfer<Name>, State, Select, Inputs>[] {
  checkOptions('state()', optionsSchema, options);
  const store = new Store(options as unknown as AnyOptions);
  const { name, select, schema, changes = {}, tools: readyMade = {} } = store.options;
  const { get = true, set = Object.keys(changes).length === 0 } = readyMade;
  const tools: Tool[] = [];
  if (get) {
    tools.push({
      name: `${name}.get`,
      description: `Read the ${words(name)}.`,
      input: select ?? z.object({}),
      reversibility: 'read',
      resources: store.resources,
      run: async (call) => ({ value: await store.get(call) }),
      describe: (call: Call) => `Read ${store.label(call)}`,
      ...(get !== true && get),
    });
  }
  if (set) {
    tools.push(
      changeTool(store, 'set', {
        description: `Replace the whole ${words(name)} with "value". It can be undone.`,
        input: z.object({ value: schema ?? z.json() }),
        apply: (_state, { value }) => value,
        describe: (call) => `Change ${store.label(call)}${toValue(call.args.value)}`,
        ...(set !== true && (set as object)),
      }),
    );
  }
  return declared([...tools, ...Object.entries(changes).map(([change, given]) => changeTool(store, change, given))]);
}
