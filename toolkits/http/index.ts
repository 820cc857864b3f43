import type { Tool } from '../../contract/tool.js';
import { checkOptions } from '../shared/options.js';
import { withTarget, httpTarget } from '../shared/targets.js';
import { callTool } from './call.js';
import { type AnyOptions, type HttpOptions, optionsSchema } from './options.js';
import { Origin } from './origin.js';

export type { HttpOptions, Resource } from './options.js';

/** A tool for each call to one HTTP API. A call with an `undo` is compensable, and any other write is irreversible. */
export function http<Inputs>(options: HttpOptions<Inputs>): Tool[] {
  checkOptions('http()', optionsSchema, options);
  const origin = new Origin(options as unknown as AnyOptions);
  const tools = Object.entries(origin.options.calls).map(([name, call]) => callTool(origin, name, call));
  return withTarget(httpTarget(origin.options.origin), tools);
}
