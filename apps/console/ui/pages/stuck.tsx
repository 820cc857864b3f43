import type { VNode } from 'preact';
import { groupBy } from '../../../../contract/common/group-by.js';
import { plural } from '../../../../contract/common/text.js';
import type { SagaView, StuckItem } from '../../views.js';
import { bind } from '../address.js';
import { withQuery } from '../api.js';
import { Badge, Empty, Facts, fullTime, Note, NothingOpen, SagaLink, span, Waiting } from '../parts/basics.js';
import { decideEach, targetKey } from '../parts/bulk.js';
import { BackButton, Filter, matches, PageHead, Search, TidyButton } from '../parts/controls.js';
import { Icon } from '../parts/icon.js';
import { StuckFacts } from '../parts/stuck.js';
import { type Cursor, type Place, useCursor } from '../use-cursor.js';
import { useLive } from '../use-live.js';
import { type Row, useStableList } from '../use-stable-list.js';
import { CAUSE, DECIDED, sentence, STATE, STATUS } from '../words.js';

const age = (since: string): string => span(Date.now() - Date.parse(since));

/** What became of a step that is not stuck any more. */
function Repaired({ view: { ledger, stuck }, step: id }: { view: SagaView; step: string | undefined }): VNode {
  const step = ledger.steps.find((each) => each.id === id);
  const last = ledger.decisions.findLast(
    (each) => ['retry', 'resolve', 'undo'].includes(each.action) && (each.step ?? id) === id,
  );
  return (
    <>
      <h2>This step is not stuck now</h2>
      <Facts
        of={{
          Saga: <SagaLink id={ledger.id} shortcut="o" />,
          'It is now': <Badge label={STATUS[ledger.status]} />,
          'Stuck on': stuck.map((each) => each.step).join(', '),
          'The step': step && <Badge label={STATE[step.state]} />,
          'Last decision':
            last &&
            [DECIDED[last.action], last.as && `as ${last.as}`, last.by && `by ${last.by}`].filter(Boolean).join(' '),
          Reason: step?.reason && sentence(step.reason),
        }}
      />
    </>
  );
}

function Detail({ place: { id, step }, onBack }: { place: Place; onBack: () => void }): VNode {
  const { data, problem } = useLive<SagaView>(withQuery('saga', { id }), 3000);
  const stuck = data?.stuck.find((each) => each.step === step);
  return (
    <aside class="detail" aria-label="Stuck step">
      <BackButton onClick={onBack} />
      <div class="detail-body stack" tabIndex={0}>
        {!data && <Waiting problem={problem} />}
        {data && problem && <Note tone="bad">This may be out of date. {problem.message}</Note>}
        {data && stuck && <StuckFacts ledger={data.ledger} stuck={stuck} />}
        {data && !stuck && <Repaired view={data} step={step} />}
      </div>
    </aside>
  );
}

interface GroupProps {
  rows: Row<StuckItem>[];
  cursor: Cursor<StuckItem>;
  /** Every step that is stuck now, by its key. */
  current: Map<string, StuckItem>;
}

/** A row that has left the list keeps its place, but not its old error. */
function textOf({ item, gone }: Row<StuckItem>, now: StuckItem | undefined): string {
  if (!gone) return item.discrepancy;
  return now ? `Stuck again: ${now.discrepancy}` : 'Open it to see what became of it.';
}

function Group({ rows, cursor, current }: GroupProps): VNode {
  const { tool, cause, retryable } = rows[0]!.item;
  const items = rows.filter(({ gone }) => !gone).map(({ item }) => item);
  const owners = [...new Set(items.flatMap(({ owner }) => owner ?? []))];
  const oldest = items.map(({ since }) => since).sort()[0];
  const retry = (): void =>
    void decideEach({
      verb: 'retry',
      title: `Retry ${plural(items.length, 'step')}${tool ? ` of ${tool}` : ''}`,
      intro: <p>Each gets a new round of attempts. A request is sent again only where that is safe.</p>,
      items: items.map(({ id, step, discrepancy }) => ({ target: { id, step, cause }, text: discrepancy })),
    });
  return (
    <section class="group" aria-label={`${tool ?? 'No tool'}: ${CAUSE[cause]}`}>
      <header>
        <div>
          <h2>
            <span>{tool ?? 'No single tool'}</span> <Badge label={[CAUSE[cause], 'bad']} />
          </h2>
          <p class="meta">
            <span>{items.length} stuck</span>
            {oldest && <span>oldest {age(oldest)}</span>}
            {owners.length > 0 && <span>owner {owners.join(', ')}</span>}
          </p>
        </div>
        {retryable && (
          <button
            aria-keyshortcuts={cursor.row && rows.includes(cursor.row) ? 'r' : undefined}
            disabled={items.length === 0}
            onClick={retry}
          >
            <Icon name="retry" /> {items.length > 1 ? `Retry all ${items.length}` : 'Retry'}
          </button>
        )}
      </header>
      <ul>
        {rows.map((row) => (
          <li key={row.key} class={row.gone ? 'row closed' : 'row'} aria-current={row === cursor.row}>
            <button class="row-main" tabIndex={row === cursor.row ? 0 : -1} onClick={() => cursor.open(row.key)}>
              <span class="row-title meta">
                <span>{row.item.id}</span>
                {row.item.setAside && <span class="muted">Set aside</span>}
                {row.item.agent && <span class="muted">{row.item.agent}</span>}
              </span>
              <span class="row-meta">
                <span class="meta">{textOf(row, current.get(targetKey(row.item)))}</span>
              </span>
            </button>
            <span class="row-time" title={`Stuck since ${fullTime(row.item.since)}`}>
              {!row.gone ? age(row.item.since) : current.has(targetKey(row.item)) ? 'Moved' : 'Not stuck now'}
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}

export function StuckPage({ stuck }: { stuck: StuckItem[] }): VNode {
  const [search, owner] = [bind('q'), bind('owner')];
  const current = new Map(stuck.map((item) => [targetKey(item), item]));
  const wanted = stuck
    .filter((item) => !owner.value || item.owner === owner.value)
    .filter(({ id, tool, cause, agent, discrepancy }) => matches(search.value, [id, tool, cause, agent, discrepancy]));
  const list = useStableList(
    wanted,
    (item) => targetKey(item) + item.cause,
    JSON.stringify([search.value, owner.value]),
  );
  const groups = groupBy(list.rows, ({ item }) => JSON.stringify([item.tool, item.cause]));
  const cursor = useCursor([...groups.values()].flat());

  return (
    <div class={cursor.opened ? 'split opened' : 'split'}>
      <div class="master">
        <PageHead title="Stuck">{plural(stuck.length, 'step')} waiting for a repair</PageHead>
        <div class="toolbar single">
          <Search label="Filter" {...search} />
          <Filter label="Owner" all="All owners" among={stuck.map((item) => item.owner)} {...owner} />
          <TidyButton count={list.rows.filter(({ gone }) => gone).length} onClick={list.tidy} />
        </div>
        {groups.size > 0 ? (
          <div class="rows scroll groups">
            {[...groups].map(([key, rows]) => (
              <Group key={key} rows={rows} cursor={cursor} current={current} />
            ))}
          </div>
        ) : stuck.length === 0 ? (
          <Empty icon="check" tone="good" title="Nothing is stuck">
            An undo that fails, or a call whose outcome is unknown, appears here.
          </Empty>
        ) : (
          <Empty icon="search" title="No step matches">
            The filters hide {plural(stuck.length, 'step')}.
          </Empty>
        )}
      </div>
      {cursor.place ? (
        <Detail key={targetKey(cursor.place)} place={cursor.place} onBack={cursor.close} />
      ) : (
        groups.size > 0 && <NothingOpen what="step" />
      )}
    </div>
  );
}
