import type { Hono } from 'hono';
import type { Operator } from '../../client/operator/index.js';
import type { Takeback } from '../../client/takeback.js';
import { containmentRoutes } from './containment.js';
import { gateRoutes } from './gate-routes.js';
import { overviewReader } from './overview.js';
import { repairRoutes } from './repair-routes.js';
import { routing } from './routing.js';

/** `closing` stops a decision for many from sending any more. */
export function routes(takeback: Takeback, ops: Operator, closing: AbortSignal): Hono {
  const given = routing(takeback, ops, closing);
  const overview = overviewReader(takeback, ops);
  given.api.get('/overview', async () => Response.json(await overview()));
  repairRoutes(given);
  gateRoutes(given);
  containmentRoutes(given);
  return given.api;
}
