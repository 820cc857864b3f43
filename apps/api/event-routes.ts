// A saga's events, as server-sent events.
import type { SagaEvent } from '../../contract/ledger/events.js';
import { eventsOf, readPosition } from '../../client/events/index.js';
import { branchIds } from './ids.js';
import { route } from './route.js';
import { requests } from './schemas.js';

export const eventRoutes = [
  route({
    operationId: 'streamEvents',
    method: 'get',
    path: '/sagas/{id}/events',
    summary: 'What has happened and what happens next, as server-sent events that are safe for an end user',
    purposes: ['agent', 'events'],
    params: requests.treePath,
    query: requests.eventsQuery,
    response: 'Event',
    async handle({ params, query, lastEventId, bearer, sagas }) {
      const { ledger } = await sagas.findBegun(bearer, params.id);
      // A client that reconnects sends its first address again, so the header is the newer of the two.
      const after = lastEventId ?? query.after;
      // Once the stream has begun, a mistake can no longer be a 400.
      readPosition(after, ledger);
      const { out } = branchIds(params.id, bearer.identity);
      return async function* (signal): AsyncGenerator<SagaEvent> {
        for await (const event of eventsOf(sagas.link, ledger.id, { after, signal })) {
          if (event.type === 'branch') yield { ...event, branch: out(event.branch), parent: out(event.parent) };
          else yield 'branch' in event ? { ...event, branch: out(event.branch) } : event;
        }
      };
    },
  }),
];
