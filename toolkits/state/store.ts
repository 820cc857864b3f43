// The user's `get` and `set`, addressed by a call.
import { Refused } from '../../contract/errors.js';
import { canonical, type Json, sameJson } from '../../contract/common/json.js';
import { clip, oneLine } from '../../contract/common/text.js';
import type { HookContext } from '../../contract/tool.js';
import { storable } from '../../contract/common/storable.js';
import type { AnyOptions, StateContext } from './options.js';

export type Call = HookContext<Record<string, unknown>>;

export class Store {
  constructor(readonly options: AnyOptions) {}

  async get(call: Call): Promise<Json> {
    return storable('the state', await this.options.get(this.#addressed(call)), Infinity);
  }

  async set(call: Call, value: unknown, expected: unknown): Promise<void> {
    await this.options.set({ ...this.#addressed(call), ...structuredClone({ value, expected }) });
  }

  same = (a: unknown, b: unknown): boolean => (this.options.same ?? sameJson)(a, b);

  resources = (call: Call): string[] => [[this.options.name, this.#id(call)].filter(Boolean).join(':')];

  /** The state as a sentence names it. */
  label(call: Call): string {
    const { label, name, select } = this.options;
    if (label) return oneLine(typeof label === 'string' ? label : label(this.#addressed(call)));
    const which = select ? ` of ${clip(oneLine(this.#selected(call).map(String).join(', ')), 60)}` : '';
    return `the ${words(name)}${which}`;
  }

  #selected({ args }: Call): unknown[] {
    return Object.keys(this.options.select?.shape ?? {}).map((field) => args[field]);
  }

  #id(call: Call): string {
    const { id, name } = this.options;
    if (id) {
      const chosen: unknown = id(call);
      // Without this, every caller that has no `user` would share one state.
      if (typeof chosen === 'string' && chosen !== '') return chosen;
      throw new Refused(`the id of ${name} is not a string, or is empty; did the host pass its user and context?`);
    }
    const values = this.#selected(call);
    if (values.length === 0) return '';
    return values.length === 1 && typeof values[0] === 'string'
      ? values[0]
      : canonical(values.length === 1 ? values[0] : values);
  }

  #addressed(call: Call): StateContext<Call['args']> {
    // Not spread, since reading a snapshot's `result` would mark it as blind.
    return Object.assign(call, { id: this.#id(call) });
  }
}

export function words(name: string): string {
  return name.replace(/[_.-]+/g, ' ');
}
