// The routes of the saga list and the containment page.
import { z } from 'zod';
import { linkOf } from '../../client/takeback.js';
import { STATUSES } from '../../contract/ledger/ledger.js';
import type { Switchable } from '../../contract/protocol/switches.js';
import { AgentUndos } from './agent-undos.js';
import type { KnownNames, SagaList } from './containment-views.js';
import { shared } from './overview.js';
import { decision, name } from './requests.js';
import type { Routing } from './routing.js';

const PAGE_SIZE = 50;
const NAMES_LIFETIME = 5000;

const nothing = z.strictObject({});
const search = z
  .strictObject({ id: name, status: z.enum(STATUSES), agent: name, tool: name, since: name, until: name, after: name })
  .partial();
const switchable = z.strictObject({ kind: z.enum(['tool', 'agent']), name });
const switching = decision.extend(switchable.shape);
const scope = z.strictObject({ agent: name, since: name, until: name.optional() });
/** The times of the preview that the person saw. A duration would mean a later window by now. */
const fixedWindow = { agent: name, since: z.iso.datetime(), until: z.iso.datetime().optional() };
const oneUndo = decision.extend({ key: name });

const targetOf = ({ kind, name }: z.infer<typeof switchable>): Switchable =>
  kind === 'tool' ? { tool: name } : { agent: name };

export function containmentRoutes({ takeback, ops, closing, get, post }: Routing): void {
  get('/sagas', search, (filter): Promise<SagaList> => takeback.search({ ...filter, limit: PAGE_SIZE }));
  get(
    '/names',
    nothing,
    shared<KnownNames>(() => ops.names(), NAMES_LIFETIME),
  );
  get('/check-name', switchable, (query) => ops.checkName(targetOf(query)));

  for (const verb of ['pause', 'resume'] as const) {
    post(`/${verb}`, decision.extend({ id: name }), ({ id, ...decided }) => ops[verb](id, decided));
  }
  post('/disable', switching.extend({ force: z.boolean().optional() }), ({ by, reason, force, ...target }) =>
    ops.disable(targetOf(target), { by, reason, force }),
  );
  post('/enable', switching, ({ by, reason, ...target }) => ops.enable(targetOf(target), { by, reason }));

  const undos = new AgentUndos(ops, closing, () => linkOf(takeback).backend.now());
  get('/agent-undos', nothing, () => Promise.resolve(undos.all()));
  get('/agent-undos/preview', scope, (query) => undos.preview(query));
  post('/agent-undos', decision.extend(fixedWindow), (body) => Promise.resolve(undos.start(body)));
  post('/agent-undos/stop', oneUndo, ({ key }) => Promise.resolve(undos.stop(key)));
  post('/agent-undos/dismiss', oneUndo, ({ key }) => Promise.resolve(undos.dismiss(key)));
}
