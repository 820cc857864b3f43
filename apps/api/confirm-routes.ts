// The end user's side. Only a `confirm` token comes here, and only `confirm` gates are seen.
import type { Gate } from '../../contract/ledger/ledger.js';
import { excerpt } from '../../contract/common/text.js';
import { wholeValue } from '../../client/blobs.js';
import { send } from '../../client/command.js';
import { Plans } from '../../client/agents/plans.js';
import { ApiError } from './errors.js';
import { route } from './route.js';
import type { Sagas } from './sagas.js';
import { requests } from './schemas.js';
import type { Bearer } from './token.js';

/** Those of the saga itself, and of the plans that its model has started. */
async function openGates(sagas: Sagas, bearer: Bearer, id: string): Promise<(Gate & { sagaId: string })[]> {
  const { kind, ledger } = await sagas.find(bearer, id);
  const plans = kind === 'live' ? await new Plans(sagas.link, ledger.id, bearer.identity).recent(ledger) : [];
  return [ledger, ...plans].flatMap(({ id: sagaId, gates }) =>
    gates.filter((gate) => gate.kind === 'confirm').map((gate) => ({ ...gate, sagaId })),
  );
}

export const confirmRoutes = [
  route({
    operationId: 'listConfirmations',
    method: 'get',
    path: '/sagas/{id}/confirmations',
    summary: 'What waits for the end user to say yes or no',
    purposes: ['confirm'],
    params: requests.treePath,
    response: 'Confirmations',
    async handle({ params, bearer, sagas }) {
      const gates = await openGates(sagas, bearer, params.id);
      const whole = async (gate: Gate): Promise<Gate> => ({
        ...gate,
        preview: gate.preview && (await wholeValue(sagas.link, gate.preview)),
      });
      return { confirmations: await Promise.all(gates.map(whole)) };
    },
  }),
  route({
    operationId: 'answerConfirmation',
    method: 'post',
    path: '/sagas/{id}/confirmations/{code}',
    summary: "Give the end user's answer. The agent reads the outcome from the step",
    purposes: ['confirm'],
    params: requests.gatePath,
    body: requests.answer,
    response: 'Answer',
    async handle({ params: { id, code }, body: { confirm }, bearer, sagas }) {
      // An operator's gate gets the same answer as no gate, so its code cannot be guessed here.
      const gate = (await openGates(sagas, bearer, id)).find((each) => each.code === code);
      if (!gate)
        throw new ApiError('refused', `No confirmation ${excerpt(code)} is open. It may be answered or expired.`);
      const action = confirm ? 'confirm' : 'decline';
      await send(sagas.link, gate.sagaId, { action, gate: code, by: bearer.identity.user });
      return { confirmed: confirm, step: gate.step };
    },
  }),
];
