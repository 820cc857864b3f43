// The tools as an MCP client is shown them.
import type { Tool as McpTool } from '@modelcontextprotocol/server';
import { buildCatalog } from '../../../contract/catalog.js';
import type { Config } from '../../../contract/config.js';
import { defineAgentTools } from '../definitions.js';
import type { WrappedServer } from './wrapped.js';

export interface Offer {
  listing: McpTool;
  wrapped?: WrappedServer['tools'][number] & Pick<WrappedServer, 'upstream'>;
  /** Its calls go straight to its server, and leave no step. */
  direct: boolean;
}

export function offersOf(config: Config, servers: WrappedServer[]): Map<string, Offer> {
  const catalog = buildCatalog(config);
  const all = servers.flatMap(({ tools, upstream }) => tools.map((tool) => ({ ...tool, upstream })));
  const mayBeGated = (name: string): boolean =>
    Object.values(catalog.gates).some((rule) => typeof rule === 'function' || [rule].flat().includes(name));

  const offers = defineAgentTools(catalog).map(({ name, source = '', description, inputSchema, readOnly }): Offer => {
    const tool = catalog.tools.get(source)?.tool;
    const wrapped = all.find((each) => each.tool.name === source);
    const direct = Boolean(wrapped?.plainRead) && !mayBeGated(source) && !catalog.scopes;
    const { outputSchema, annotations, execution: _execution, ...own } = wrapped?.listed ?? ({} as Partial<McpTool>);
    // An undo can delete what a call made, and cannot itself be undone.
    const undoable = tool?.reversibility === 'staged' || tool?.reversibility === 'compensable';
    const listing: McpTool = {
      ...own,
      name,
      description,
      inputSchema: (wrapped && tool?.input && !('properties' in tool.input || '_zod' in tool.input)
        ? wrapped.listed.inputSchema
        : inputSchema) as McpTool['inputSchema'],
      // A client rejects a result that misses the output schema, as "awaiting approval" would.
      ...(direct && outputSchema && { outputSchema }),
      annotations: {
        ...annotations,
        readOnlyHint: readOnly,
        destructiveHint: !readOnly && (!undoable || annotations?.destructiveHint === true),
        idempotentHint: readOnly || tool?.idempotency === 'natural' || annotations?.idempotentHint === true,
      },
    };
    return { listing, wrapped, direct };
  });
  return new Map(offers.map((offer) => [offer.listing.name, offer]));
}
