// Reading one saga, and repairing it. A decision names what the person saw: a stuck step, a state, or a dry run.
import { z } from 'zod';
import type { Takeback } from '../../client/takeback.js';
import { allStuck } from '../../client/saga-state.js';
import { type Json, sameJson } from '../../contract/common/json.js';
import { formatFault, TakebackError } from '../../contract/errors.js';
import { RESOLUTIONS, type StuckCause } from '../../contract/ledger/ledger.js';
import { LIMITS } from '../../contract/limits.js';
import { parseJson } from '../../contract/plan/read/json.js';
import { correctable } from '../../workflows/machine/index.js';
import { decision, many, name, reason } from './requests.js';
import { changed, type Routing } from './routing.js';
import { sagaView, undoPreview } from './saga.js';

const cause = name.transform((text) => text as StuckCause);
const resolution = decision.extend({
  id: name,
  as: z.enum(RESOLUTIONS),
  reason,
  /** JSON as it was typed, so that no digit is lost on the way. */
  result: z.string().max(LIMITS.valueBytes).optional(),
});

const requests = {
  saga: z.strictObject({ id: name }),
  compare: z.strictObject({ id: name, step: name }),
  dryRun: z.strictObject({
    id: name,
    to: name.optional(),
    turn: name.optional(),
    force: z.stringbool().optional(),
    step: name.optional(),
  }),
  retry: decision.extend({ targets: many(z.strictObject({ id: name, step: name.optional(), cause })) }),
  resolve: resolution.extend({ step: name.optional(), since: name }),
  /** `at` is the time of the decision that is wrong. */
  correct: resolution.extend({ step: name, corrects: z.enum(RESOLUTIONS), at: name }),
  undo: decision.extend({
    id: name,
    to: name.optional(),
    turn: name.optional(),
    force: z.boolean().optional(),
    step: name.optional(),
    since: name.optional(),
    /** The steps that the dry run said it would undo. */
    seen: z.array(name),
    /** The `seen` of the comparison that the dialog showed. */
    state: name.optional(),
  }),
};

function resultOf(text: string | undefined): Json | undefined {
  try {
    return text === undefined ? undefined : parseJson(text);
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    const [fault] = error.faults;
    const where = fault ? ` (${formatFault(fault)})` : '';
    throw new TakebackError('usage', `The result is not JSON${where}. Nothing was decided.`);
  }
}

/** Refuses if the step was repaired, or got stuck again, since the person read about it. */
async function requireStuck(takeback: Takeback, id: string, step: string | undefined, since: string): Promise<void> {
  const stuck = allStuck(await takeback.get(id).ledger());
  if (!stuck.some((each) => each.step === step && each.since === since))
    throw changed(`Saga ${id} is no longer stuck in the way that you saw.`);
}

export function repairRoutes({ takeback, ops, get, post, postEach }: Routing): void {
  get('/saga', requests.saga, ({ id }) => sagaView(takeback, id));
  get('/compare', requests.compare, ({ id, step }) => ops.compare(id, { step }));
  get('/dry-run', requests.dryRun, ({ id, ...scope }) => undoPreview(takeback, id, scope));
  postEach('/retry', requests.retry, ({ targets, ...signed }, options) =>
    ops.retryAll(targets, { ...options, ...signed }),
  );
  post('/resolve', requests.resolve, async ({ id, since, result, ...said }) => {
    const given = resultOf(result);
    await requireStuck(takeback, id, said.step, since);
    return ops.resolve(id, { ...said, result: given });
  });
  post('/correct', requests.correct, async ({ id, at, result, ...said }) => {
    const given = resultOf(result);
    const open = correctable(await takeback.get(id).ledger());
    if (!open.some((each) => each.step === said.step && each.decision.at === at))
      throw changed(`That answer about ${said.step} can no longer be corrected.`);
    return ops.resolve(id, { ...said, result: given });
  });
  post('/undo', requests.undo, async ({ id, since, seen, state, ...asked }) => {
    if (since !== undefined) await requireStuck(takeback, id, asked.step, since);
    const steps = (await undoPreview(takeback, id, asked)).undo.map(({ step }) => step);
    if (!sameJson(steps, seen)) throw changed(`Saga ${id} has moved since the dry run.`);
    return ops.undo(id, { ...asked, seen: state });
  });
}
