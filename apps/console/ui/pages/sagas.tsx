import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SagaSummary } from '../../../../contract/ledger/ledger.js';
import { plural } from '../../../../contract/common/text.js';
import { withQuery } from '../api.js';
import { Badge, Empty, sagaHref, Waiting, When } from '../parts/basics.js';
import { matches, PageHead, Search, Select } from '../parts/controls.js';
import { useLive } from '../use-live.js';
import { STATUS } from '../words.js';

const STATUS_OPTIONS = Object.entries(STATUS).map(([status, [text]]): [string, string] => [status, text]);

function SagaRow({ saga: { id, goal, agent, steps, live, status, startedAt } }: { saga: SagaSummary }): VNode {
  return (
    <li class="row">
      <a class="row-main" href={sagaHref(id)}>
        <span class="row-title">{goal ?? id}</span>
        <span class="row-meta">
          <Badge label={STATUS[status]} />
          <span class="meta">
            {goal && <span>{id}</span>}
            {agent && <span>{agent}</span>}
            <span>{live ? 'live' : plural(steps, 'step')}</span>
          </span>
        </span>
      </a>
      <span class="row-time">
        <When at={startedAt} />
      </span>
    </li>
  );
}

export function Sagas(): VNode {
  const [search, setSearch] = useState('');
  const [status, setStatus] = useState('');
  const { data, problem } = useLive<SagaSummary[]>(withQuery('sagas', { status }), 5000);
  const sagas = data?.filter(({ id, goal, agent, tools }) => matches(search, [id, goal, agent, ...tools]));
  const id = search.trim();
  return (
    <div class="master">
      <PageHead title="Sagas">Open sagas, then the latest to end: up to 100</PageHead>
      <div class="toolbar single">
        <Search label="Filter, or type a saga's id" value={search} onChange={setSearch} />
        <Select label="Status" options={[['', 'Any status'], ...STATUS_OPTIONS]} value={status} onChange={setStatus} />
      </div>
      {!sagas && <Waiting problem={problem} />}
      {sagas?.length === 0 && (
        <Empty icon="list" title={id || status ? 'No saga in this list matches' : 'No sagas yet'}>
          {id && <a href={sagaHref(id)}>Open {id} by its id</a>}
          {!id && !status && (
            <>
              Start one with <code>takeback run plan.json</code>.
            </>
          )}
        </Empty>
      )}
      {sagas && sagas.length > 0 && (
        <ul class="rows scroll ruled" aria-label="Sagas">
          {sagas.map((saga) => (
            <SagaRow key={saga.id} saga={saga} />
          ))}
        </ul>
      )}
    </div>
  );
}
