import type { Schema, Tool, TypedTool } from '../../contract/tool.js';
import { declared } from '../../contract/typed/toolkit.js';
import { checkOptions } from '../shared/options.js';
import { withTarget, httpTarget } from '../shared/targets.js';
import { callTool } from './call.js';
import { type AnyOptions, type HttpOptions, optionsSchema } from './options.js';
import { Origin } from './origin.js';

export type { HttpOptions, Resource } from './options.js';

type Named<Prefix extends string, Call extends string> = [Prefix] extends [never] ? Call : `${Prefix}.${Call}`;

/** A provider's answer has no type that could be inferred, so a result is as open as a plain tool's. */
type HttpTool<Prefix extends string, Inputs> = unknown extends Inputs
  ? Tool & { name: Named<Prefix, string> }
  : {
      [Call in keyof Inputs & string]: TypedTool<
        Named<Prefix, Call>,
        Inputs[Call] extends Schema ? Inputs[Call] : undefined,
        ReturnType<Tool['run']>
      >;
    }[keyof Inputs & string];

/** A tool for each call to one HTTP API. A call with an `undo` is compensable, and any other write is irreversible. */
export function http<Inputs, Prefix extends string = never>(
  options: HttpOptions<Inputs> & { name?: Prefix },
): HttpTool<NoInfer<Prefix>, Inputs>[] {
  checkOptions('http()', optionsSchema, options);
  const origin = new Origin(options as unknown as AnyOptions);
  const tools = Object.entries(origin.options.calls).map(([name, call]) => callTool(origin, name, call));
  return declared(withTarget(httpTarget(origin.options.origin), tools));
}
