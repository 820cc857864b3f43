// The effects for each kind of provider. Each tool declares what is true of its provider, and no more.
import { Conflict, defineTool, Refused, Unavailable } from 'takeback';
import { http } from 'takeback/http';
import { providerAt, queryOf } from '../api.js';
import { KINDS, RETRY, SETTLE_WITHIN, TIMEOUT } from '../terms.js';

function onError({ status, message, headers }) {
  if (status === 402) return new Refused(message);
  if (status === 409) return new Conflict(message);
  if (status === 429) return new Unavailable(message, { retryAfter: `${headers.get('retry-after')}s` });
  if (status === 503) return new Unavailable(message);
}

const termsOf = (kind) => ({
  idempotency: kind === 'keys' ? 'key' : 'none',
  timeout: TIMEOUT,
  settleWithin: SETTLE_WITHIN,
  retry: RETRY,
});

function toolOf(kind, effect, provider) {
  const ask = (op, { saga, step, key, args, signal, notAfter }, more) =>
    provider({ op, kind, effect, saga, step, key, ...args, ...more }, { signal, notAfter });
  const canLookUp = kind !== 'neither';
  const common = {
    name: `${kind}.${effect}`,
    input: { type: 'object' },
    reversibility: 'compensable',
    ...termsOf(kind),
    onError: effect === 'payment' ? undefined : onError,
    resources: ({ args }) => (effect === 'stock' || args.together || args.shared ? [args.resource] : []),
    run: (context) => ask('call', context),
    lookup: canLookUp
      ? async (context) => {
          const result = await ask('find', context);
          return result && { result, after: result.value };
        }
      : undefined,
  };
  if (effect === 'mail') return { ...common, reversibility: 'irreversible' };
  if (effect === 'record') {
    return {
      ...common,
      snapshot: (context) => ask('read', context),
      async run(context) {
        const result = await ask('call', context, { expect: context.before });
        context.wrote(result.value);
        return result;
      },
      undo: (context) => ask('undo', context, { value: context.before, expect: context.after }),
    };
  }
  return {
    ...common,
    undo: (context) => ask('undo', context),
    verifyUndo: canLookUp ? async (context) => (await ask('find', context)) !== null : undefined,
  };
}

/** A ticket goes through the HTTP toolkit, which has its own rules for a 404, a 202 and a redirect. */
function ticketTools(kind, origin, worker) {
  const queryFor =
    (op) =>
    ({ saga, step, key, args, notAfter }) =>
      queryOf({ op, kind, effect: 'ticket', saga, step, key, ...args, worker, notAfter });
  async function lookup({ get }) {
    const result = await get({ path: '/writes', query: queryFor('find') });
    return result && { result, after: { body: result.value } };
  }
  const ticket = {
    ...termsOf(kind),
    input: { type: 'object' },
    method: 'POST',
    path: '/tickets',
    query: queryFor('call'),
    resources: ({ args }) => (args.together ? [args.resource] : []),
    snapshot: { path: '/tickets/{result.id}', query: queryFor('read') },
    undo: { method: 'DELETE', path: '/tickets/{result.id}', query: queryFor('undo') },
    lookup: kind === 'neither' ? undefined : lookup,
  };
  return http({ name: kind, origin, statuses: { 503: 'unavailable' }, calls: { ticket } });
}

export function toolsOf(url, worker) {
  const provider = providerAt(url, worker);
  const effects = ['charge', 'payment', 'record', 'stock', 'mail'];
  return KINDS.flatMap((kind) => [
    ...effects.map((effect) => defineTool(toolOf(kind, effect, provider))),
    ...ticketTools(kind, url, worker),
  ]);
}
