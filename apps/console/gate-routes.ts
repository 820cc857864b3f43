// Answers to gates, and what the page asks before and after a decision for many.
import pLimit from 'p-limit';
import { z } from 'zod';
import type { Json } from '../../contract/common/json.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import { redactLedger } from '../../contract/secrets/redact.js';
import { readBytes, readJson, readPart } from '../api/request.js';
import type { Answers } from './gate-views.js';
import { progressOf, stakeOf } from './progress.js';
import { decision, many, MAX_BODY_BYTES, name, reason } from './requests.js';
import type { Routing } from './routing.js';
import type { Target } from './views.js';

const READ_AT_ONCE = 8;

const gate = z.strictObject({ id: name, gate: name });
const gates = many(gate);
const requests = {
  approve: decision.extend({ targets: gates }),
  reject: decision.extend({ targets: gates, reason }),
  edit: decision.extend({ id: name, gate: name, args: z.custom<Json>((value) => value !== undefined) }),
  question: z.strictObject({ targets: many(z.object({ id: name, gate: name.optional(), step: name.optional() })) }),
};

export function gateRoutes({ api, takeback, ops, get, post, postEach }: Routing): void {
  const reading = pLimit(READ_AT_ONCE);
  const read = async (id: string): Promise<Ledger> => redactLedger(await takeback.get(id).ledger());

  /** It only reads. It is a POST because a list of targets does not fit in an address. */
  function answerEach<T>(path: string, answer: (ledger: Ledger, target: Target) => T): void {
    api.post(path, async (c) => {
      const { targets } = readPart('body', requests.question, readJson(await readBytes(c.req.raw, MAX_BODY_BYTES)));
      const ledgers = new Map<string, Promise<Ledger | undefined>>();
      const answers = targets.map(async (target) => {
        const { id } = target;
        if (!ledgers.has(id))
          ledgers.set(
            id,
            reading(read, id).catch(() => undefined),
          );
        const ledger = await ledgers.get(id);
        return ledger ? answer(ledger, target) : null;
      });
      return Response.json((await Promise.all(answers)) satisfies Answers<T>);
    });
  }

  get('/progress', gate, async (target) => progressOf(await read(target.id), target));
  answerEach('/stakes', stakeOf);
  answerEach('/progress', progressOf);
  for (const verb of ['approve', 'reject'] as const) {
    postEach(`/${verb}`, requests[verb], ({ targets, ...given }, options) =>
      ops[`${verb}All`](targets, { ...options, ...given }),
    );
  }
  post('/approve-edited', requests.edit, ({ id, ...given }) => ops.approve(id, given));
}
