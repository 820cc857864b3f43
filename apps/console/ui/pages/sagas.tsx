import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { nearest } from '../../../../contract/common/suggest.js';
import { plural } from '../../../../contract/common/text.js';
import type { SagaSummary } from '../../../../contract/ledger/ledger.js';
import type { KnownNames, SagaList } from '../../containment-views.js';
import { bind, entry, hrefOf, push, type Query, replace, useAddress } from '../address.js';
import { withQuery } from '../api.js';
import { isShortcut } from '../keys.js';
import { Badge, Empty, sagaHref, Waiting, When } from '../parts/basics.js';
import { PageHead, Search, Select } from '../parts/controls.js';
import { NameInput, useNames } from '../parts/name-input.js';
import { TimeSpan } from '../parts/time-span.js';
import { useLive } from '../use-live.js';
import { STATUS } from '../words.js';

const STATUS_OPTIONS = Object.entries(STATUS).map(([status, [text]]): [string, string] => [status, text]);
const MOVES: Record<string, number> = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };
/** A cluster allows a namespace only 10 searches a second, so a word is not searched for letter by letter. */
const TYPING_PAUSE = 250;

function SagaRow({
  saga: { id, goal, agent, steps, live, status, startedAt, deferred },
}: {
  saga: SagaSummary;
}): VNode {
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
            {deferred && (
              <span>
                {deferred.tool}: answer due <When at={deferred.until} />
              </span>
            )}
          </span>
        </span>
      </a>
      <span class="row-time">
        <When at={startedAt} />
      </span>
    </li>
  );
}

function Nothing({ filter, names }: { filter: Query; names?: KnownNames }): VNode {
  if (!Object.values(filter).some(Boolean)) {
    return (
      <Empty icon="list" title="No sagas yet">
        Start one with <code>takeback run plan.json</code>.
      </Empty>
    );
  }
  const [meant] = (['agent', 'tool'] as const).flatMap((kind) => {
    const name = filter[kind] && nearest(filter[kind], names?.[`${kind}s`] ?? []);
    return name && name !== filter[kind] ? { name, href: hrefOf('sagas', { ...filter, [kind]: name }) } : [];
  });
  return (
    <Empty icon="search" title="No saga matches">
      {meant ? (
        <>
          Did you mean <a href={meant.href}>{meant.name}</a>?
        </>
      ) : (
        'An id is matched from its start, and a name as a whole.'
      )}{' '}
      <a href={hrefOf('sagas')}>Clear the search</a>
    </Empty>
  );
}

/** A new place remembers how far the list is scrolled, and a new page must start at its top. */
function turnTo(after: string | undefined): void {
  document.querySelector('main .scroll')?.scrollTo(0, 0);
  push({ after });
}

function Pages({ after, next }: { after?: string; next?: string }): VNode | null {
  if (after === undefined && next === undefined) return null;
  return (
    <div class="pages" role="group" aria-label="Pages">
      {after !== undefined && <button onClick={() => turnTo(undefined)}>First page</button>}
      {after !== undefined && entry().from && <button onClick={() => history.back()}>Previous page</button>}
      {next !== undefined && <button onClick={() => turnTo(next)}>Next page</button>}
    </div>
  );
}

/** Down or Enter goes from the search box to the first row, and J, K and the arrows from row to row. */
function moveFocus(event: KeyboardEvent): void {
  const rows = [...document.querySelectorAll<HTMLElement>('.rows .row-main')];
  const at = rows.indexOf(document.activeElement as HTMLElement);
  const inSearch = event.target instanceof Element && event.target.matches('main input[type=search]');
  const toRows = inSearch && ['ArrowDown', 'Enter'].includes(event.key) && !event.isComposing;
  const by = isShortcut(event) && (at >= 0 || !event.key.startsWith('Arrow')) ? MOVES[event.key] : undefined;
  const target = toRows ? rows[0] : by && rows[Math.max(at + by, 0)];
  if (!target) return;
  event.preventDefault();
  target.focus();
}

function Results({ filter, after, names }: { filter: Query; after?: string; names?: KnownNames }): VNode {
  const { data, problem } = useLive<SagaList>(withQuery('sagas', { ...filter, after }), 5000);
  if (!data) return <Waiting problem={problem} />;
  if (data.sagas.length === 0 && after === undefined) return <Nothing filter={filter} names={names} />;
  return (
    <div class="scroll ruled">
      <ul class="rows" aria-label="Sagas">
        {data.sagas.map((saga) => (
          <SagaRow key={saga.id} saga={saga} />
        ))}
      </ul>
      <Pages after={after} next={data.next} />
    </div>
  );
}

export function Sagas(): VNode {
  const { id, agent, tool, status, since, until, after } = useAddress().query;
  const filter = { id: id?.trim(), agent, tool: tool?.trim(), status, since, until };
  const names = useNames();
  const asked = JSON.stringify(filter);
  const [settled, setSettled] = useState(asked);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(asked), TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [asked]);
  useLayoutEffect(() => {
    addEventListener('keydown', moveFocus);
    return () => removeEventListener('keydown', moveFocus);
  }, []);
  return (
    <div class="master">
      <PageHead title="Sagas">Open sagas first, then the latest to end</PageHead>
      <div class="finder" role="search">
        <Search label="An id, or its start" {...bind('id', ['after'])} />
        <NameInput label="Agent" placeholder="Any agent" among={names?.agents} {...bind('agent', ['after'])} />
        <NameInput label="Tool" placeholder="Any tool" among={names?.tools} {...bind('tool', ['after'])} />
        <Select label="Status" options={[['', 'Any status'], ...STATUS_OPTIONS]} {...bind('status', ['after'])} />
        <TimeSpan since={since} until={until} onChange={(span) => replace({ ...span, after: undefined })} />
      </div>
      {asked === settled ? <Results filter={filter} after={after} names={names} /> : <Waiting />}
    </div>
  );
}
