// Turns a signal from the Temporal UI into the operator's own decision. Nothing else that passes is signed or encrypted.
//
// The decision travels as the console's do, in an Update. A signal has no answer, so the UI would call a refusal "sent".
import { type Context, Hono } from 'hono';
import { z } from 'zod';
import type { Operator } from '../../../client/operator/index.js';
import { linkOf, type Takeback } from '../../../client/takeback.js';
import { excerpt } from '../../../contract/common/text.js';
import { TakebackError } from '../../../contract/errors.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { parseFollowUpId } from '../../../contract/protocol/follow-up.js';
import type { Command } from '../../../contract/protocol/messages.js';
import { commandOf, readCommand } from '../../../workflows/machine/index.js';
import { readBytes, readJson, readPart } from '../../api/request.js';
import { MAX_BODY_BYTES } from '../requests.js';

/** Tells the page's script what to report. */
export const OUTCOME_HEADER = 'Takeback-Outcome';

const signalBody = z.object({
  input: z
    .object({
      payloads: z
        .array(z.object({ data: z.base64() }))
        .max(1)
        .nullish(),
    })
    .nullish(),
});
const cancelBody = z.object({ reason: z.string().optional() });

export const sagaOfWorkflow = (workflowId: string): string => parseFollowUpId(workflowId)?.saga ?? workflowId;

const refused = (why: string): TakebackError => new TakebackError('refused', `Nothing was sent: ${why}.`);

function decide(ops: Operator, id: string, command: Command): Promise<Ledger> {
  switch (command.action) {
    case 'approve':
      return ops.approve(id, command);
    case 'reject':
      return ops.reject(id, command);
    case 'resolve':
      return ops.resolve(id, { ...command, reason: command.reason ?? '' });
    case 'cancel':
    case 'pause':
    case 'resume':
    case 'retry':
    case 'undo':
      return ops[command.action](id, command);
    case 'confirm':
    case 'decline':
    case 'open':
    case 'close':
      throw refused(`${command.action} is not an operator's decision`);
  }
}

export function signalRoutes(takeback: Takeback, ops: Operator): Hono {
  const { namespace } = linkOf(takeback).target;
  const bodyOf = async <T>(c: Context, schema: z.ZodType<T>): Promise<T> =>
    readPart('body', schema, readJson(await readBytes(c.req.raw, MAX_BODY_BYTES)));

  async function send(c: Context, name: string, data: unknown): Promise<Response> {
    if (c.req.param('namespace') !== namespace)
      throw refused(`this console decides only in the namespace ${excerpt(namespace)}`);
    const id = sagaOfWorkflow(c.req.param('id') ?? '');
    const named = commandOf(name, data);
    // A signature in the data is not the operator's. With a credential, the name can be left out.
    const command = typeof named === 'string' ? named : readCommand({ by: ops.name, ...named, signature: undefined });
    if (typeof command === 'string') throw refused(command);
    const { decisions, status } = await decide(ops, id, command);
    const signed = decisions.findLast(({ action, by }) => action === command.action && by === command.by)?.signed;
    const sender = command.by ? `, ${signed ? 'signed by' : 'from'} ${command.by}` : '';
    const outcome = `Saga ${id} took "${name}"${sender}. Its status was then: ${status}.`;
    return c.json({}, 200, { [OUTCOME_HEADER]: Buffer.from(outcome).toString('base64') });
  }

  return new Hono()
    .post('/namespaces/:namespace/workflows/:id/signal/:name', async (c) => {
      const data = (await bodyOf(c, signalBody)).input?.payloads?.[0]?.data;
      return send(c, c.req.param('name'), data === undefined ? undefined : readJson(Buffer.from(data, 'base64')));
    })
    .post('/namespaces/:namespace/workflows/:id/cancel', async (c) => send(c, 'cancel', await bodyOf(c, cancelBody)));
}
