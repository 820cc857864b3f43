import { TakebackError } from '../../../contract/errors.js';
import { startServerEarly } from '../mcp-early.js';
import type { McpOptions } from '../mcp-serve.js';
import { setUpMcp } from '../mcp-setup.js';

export default async function mcp(options: McpOptions, _program: string, command: string[]): Promise<number> {
  if (!options.http && (options.host ?? options.port ?? options.allowHost) !== undefined)
    throw new TakebackError('usage', '--host, --port and --allow-host go with --http.');
  if (options.host?.trim() === '') throw new TakebackError('usage', '--host is empty. Give an address.');
  const setup = await setUpMcp(options, command);
  const early = startServerEarly(setup.directory);
  // Most of the code loads only now, while Temporal starts.
  const { serveMcp } = await import('../mcp-serve.js');
  return serveMcp(options, setup, early);
}
