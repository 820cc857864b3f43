// The tools as an MCP client is shown them.
import type { Tool as McpTool } from '@modelcontextprotocol/server';
import { buildCatalog } from '../../contract/catalog/catalog.js';
import type { Config } from '../../contract/config.js';
import type { JsonObject } from '../../contract/common/json.js';
import { isForwarded } from '../../platform/mcp/forwarded.js';
import { defineAgentTools } from '../../client/agents/definitions.js';
import { objectSchema } from '../../client/agents/object-schema.js';
import type { WrappedServer } from './wrapped.js';

export interface Offer {
  listing: McpTool;
  wrapped?: WrappedServer['tools'][number] & Pick<WrappedServer, 'upstream'>;
  /** Its calls go straight to its server, and leave no step. */
  direct: boolean;
  /** Its output schema leaves room for takeback's `updates`. */
  takesUpdates: boolean;
}

const UNIONS = ['anyOf', 'oneOf', 'allOf'];
/** With one of these, another key could make a result miss its schema. */
const OTHER_RULES = [...UNIONS, '$ref', 'if', 'not', 'propertyNames', 'patternProperties', 'maxProperties'];

/** The server's own schema, unless it is a union: model providers refuse every tool of a request that has one. */
const shownInput = (schema: JsonObject): JsonObject =>
  UNIONS.some((key) => key in schema) ? objectSchema(schema) : schema;

function withRoomForUpdates(schema: NonNullable<McpTool['outputSchema']>): McpTool['outputSchema'] {
  const takeback = { type: 'object', description: 'What has become of earlier actions that were waiting.' };
  return { ...schema, properties: { ...(schema.properties as object), takeback } };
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
    // takeback runs a task to its end, so its client need not support tasks.
    const { outputSchema, annotations, execution: _execution, ...own } = wrapped?.listed ?? ({} as Partial<McpTool>);
    // An undo can delete what a call made, and cannot itself be undone.
    const undoable = tool?.reversibility === 'staged' || tool?.reversibility === 'compensable';
    const takesUpdates = !OTHER_RULES.some((key) => key in (outputSchema ?? {}));
    // The server's instructions and its other tools use its own name.
    const alias =
      wrapped &&
      !name.endsWith(wrapped.listed.name) &&
      `The server calls this tool ${JSON.stringify(wrapped.listed.name)}.`;
    const listing: McpTool = {
      ...own,
      name,
      description: alias ? `${description}\n\n${alias}` : description,
      inputSchema: (wrapped && isForwarded(tool?.input ?? {})
        ? shownInput(wrapped.listed.inputSchema as JsonObject)
        : inputSchema) as McpTool['inputSchema'],
      // A client rejects a result that misses the output schema, as "awaiting approval" would.
      ...(direct && outputSchema && { outputSchema: takesUpdates ? withRoomForUpdates(outputSchema) : outputSchema }),
      annotations: {
        ...annotations,
        readOnlyHint: readOnly,
        destructiveHint: !readOnly && (!undoable || annotations?.destructiveHint === true),
        idempotentHint: readOnly || tool?.idempotency === 'natural' || annotations?.idempotentHint === true,
      },
    };
    return { listing, wrapped, direct, takesUpdates };
  });
  return new Map(offers.map((offer) => [offer.listing.name, offer]));
}
