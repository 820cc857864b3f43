import type { Tool } from '../../contract/tool.js';
import { aimedAt, httpTarget } from '../targets.js';
import { callTool } from './call.js';
import { checkOptions, type HttpOptions } from './options.js';
import { Origin } from './origin.js';

export type { HttpOptions, Resource } from './options.js';

/** A tool for each call to one HTTP API. A call with an `undo` is compensable, and any other write is irreversible. */
export function http<Inputs>(options: HttpOptions<Inputs>): Tool[] {
  const origin = new Origin(checkOptions(options));
  const tools = Object.entries(origin.options.calls).map(([name, call]) => callTool(origin, name, call));
  return aimedAt(httpTarget(origin.options.origin), tools);
}
