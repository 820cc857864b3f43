import { z } from 'zod';
import { errorSchema } from './errors.js';
import type { Route, RouteSpec } from './route.js';
import { responses, sagaName } from './schemas.js';

function jsonSchema(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

/** The usual shape. The plan's own reader takes more, and says exactly what is wrong. */
const plan = z.looseObject({
  id: sagaName.optional(),
  goal: z.string().optional(),
  steps: z.array(z.looseObject({ id: z.string().optional(), tool: z.string(), args: z.unknown().optional() })),
});

const json = (schema: object): object => ({ 'application/json': { schema } });
const named = (name: string): object => json({ $ref: `#/components/schemas/${name}` });

const LAST_EVENT_ID = { name: 'Last-Event-ID', in: 'header', required: false, schema: { type: 'string' } };
const EVENT_STREAM = {
  description:
    'The `data` of each message is one event as JSON. A message named `error` holds an Error, and is the last',
  content: { 'text/event-stream': { schema: { $ref: '#/components/schemas/Event' } } },
};

function parameters(place: 'path' | 'query', object: z.ZodType | undefined): object[] {
  const { properties = {}, required = [] } = object ? jsonSchema(object, 'input') : {};
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: place,
    required: required.includes(name),
    schema,
  }));
}

function requestBody(body: NonNullable<Route['body']>): object {
  if (body !== 'plan') return { required: !body.safeParse({}).success, content: json(jsonSchema(body, 'input')) };
  const text = { schema: { type: 'string', description: 'JSON, JSON Lines or YAML, bare or in a Markdown fence' } };
  return { required: true, content: { ...json(jsonSchema(plan, 'input')), 'text/plain': text } };
}

export function openApiDocument(routes: RouteSpec[], basePath: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const { path, method, operationId, summary, purposes, params, query, body, response } of routes) {
    (paths[path] ??= {})[method] = {
      operationId,
      summary,
      security: purposes.map((purpose) => ({ [`${purpose}Token`]: [] })),
      parameters: [
        ...parameters('path', params),
        ...parameters('query', query),
        ...(response === 'Event' ? [LAST_EVENT_ID] : []),
      ],
      requestBody: body && requestBody(body),
      responses: {
        200:
          response === 'Event'
            ? EVENT_STREAM
            : { description: 'The request was taken. The body says what came of it', content: named(response) },
        default: { description: 'The request failed', content: named('Error') },
      },
    };
  }
  const bearer = { type: 'http', scheme: 'bearer', bearerFormat: 'JWT' };
  const schemas = Object.entries({ ...responses, Error: errorSchema });
  return {
    openapi: '3.1.0',
    info: { title: 'takeback', version: '1', description: 'Undo for AI agents.' },
    servers: [{ url: basePath || '/' }],
    paths,
    components: {
      schemas: Object.fromEntries(schemas.map(([name, schema]) => [name, jsonSchema(schema, 'output')])),
      securitySchemes: {
        agentToken: { ...bearer, description: 'From `takeback token --agent NAME`' },
        confirmToken: { ...bearer, description: 'From `takeback token --agent NAME --confirm`. Never for an agent' },
        eventsToken: { ...bearer, description: "From `mintToken({ purpose: 'events' })`. It only reads events" },
      },
    },
  };
}
