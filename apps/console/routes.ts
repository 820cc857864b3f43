import type { Hono } from 'hono';
import { TakebackError } from '../../contract/errors.js';
import { type Json, sameJson } from '../../contract/common/json.js';
import { parseJson } from '../../contract/plan/read/json.js';
import type { Operator } from '../../client/operator/index.js';
import { allStuck } from '../../client/saga-state.js';
import type { Takeback } from '../../client/takeback.js';
import { containmentRoutes } from './containment.js';
import { gateRoutes } from './gate-routes.js';
import { overviewReader } from './overview.js';
import { requests } from './requests.js';
import { changed, type Routing, routing } from './routing.js';
import { dryRun, sagaView } from './saga.js';

function resultOf(text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    throw new TakebackError('usage', 'The result is not JSON. Nothing was decided.', { faults: error.faults });
  }
}

function repairRoutes({ takeback, ops, get, post, postEach }: Routing): void {
  /** Refuses if the step was repaired, or got stuck again, since the person read about it. */
  async function requireStuck(id: string, step: string | undefined, since: string): Promise<void> {
    const stuck = allStuck(await takeback.get(id).ledger());
    if (!stuck.some((each) => each.step === step && each.since === since))
      throw changed(`Saga ${id} is no longer stuck in the way that you saw.`);
  }

  get('/saga', requests.saga, ({ id }) => sagaView(takeback, id));
  get('/dry-run', requests.dryRun, ({ id, ...scope }) => dryRun(takeback, ops, id, scope));
  postEach('/retry', requests.retry, ({ targets, ...decision }, options) =>
    ops.retryAll(targets, { ...options, ...decision }),
  );
  post('/resolve', requests.resolve, async ({ id, since, result, ...decision }) => {
    const given = result === undefined ? undefined : resultOf(result);
    await requireStuck(id, decision.step, since);
    return ops.resolve(id, { ...decision, result: given });
  });
  post('/undo', requests.undo, async ({ id, since, seen, ...decision }) => {
    if (since !== undefined) await requireStuck(id, decision.step, since);
    const steps = (await ops.previewUndo(id, decision)).undo.map(({ step }) => step);
    if (!sameJson(steps, seen)) throw changed(`Saga ${id} has moved since the dry run.`);
    return ops.undo(id, decision);
  });
}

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
