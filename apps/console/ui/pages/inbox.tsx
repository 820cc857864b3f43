import type { VNode } from 'preact';
import { isUnder } from '../../../../contract/ledger/origin.js';
import { plural } from '../../../../contract/common/text.js';
import type { GateItem } from '../../views.js';
import { bind, replace, useAddress } from '../address.js';
import { Empty, NothingOpen } from '../parts/basics.js';
import { Filter, matches, PageHead, Search, Select } from '../parts/controls.js';
import { useCursor } from '../use-cursor.js';
import { useArmed, useStableList } from '../use-stable-list.js';
import { answerGate, answerOf, gateKey, isClosed } from './inbox-decide.js';
import { InboxDetail } from './inbox-detail.js';
import { InboxRow } from './inbox-row.js';
import { selection, SelectionBar, toggle } from './inbox-selection.js';

const PAGE = 500;

type Order = (a: GateItem, b: GateItem) => number;

/** By their names in the address. */
const ORDERS = new Map<string, [label: string, Order]>([
  ['', ['Deadline first', (a, b) => a.deadline.localeCompare(b.deadline)]],
  ['newest', ['Newest first', (a, b) => b.openedAt.localeCompare(a.openedAt)]],
  ['risk', ['Riskiest first', (a, b) => b.tier - a.tier]],
  ['tool', ['By tool', (a, b) => a.tool.localeCompare(b.tool)]],
  ['agent', ['By agent', (a, b) => (a.agent ?? '').localeCompare(b.agent ?? '')]],
]);

/** `gates` is every open gate, so a search and the pages reach them all. */
export function Inbox({ gates }: { gates: GateItem[] }): VNode {
  const { q = '', agent, tool, sort = '', page } = useAddress().query;
  const pages = Math.max(1, Math.floor(Number(page)) || 1);

  // The list lags a moment behind the ledgers, so a gate answered here may still be in it.
  const waiting = gates.filter((gate) => !isClosed(answerOf(gateKey(gate))));
  const isNamed = ({ id }: GateItem): number => Number(id === q.trim());
  const wanted = waiting
    .filter((gate) => (!agent || isUnder(gate, agent)) && (!tool || gate.tool === tool))
    .filter((gate) =>
      matches(q, [gate.id, gate.summary, gate.tool, gate.agent, gate.plan, gate.branch, gate.code, gate.owner]),
    )
    .sort(ORDERS.get(sort)?.[1])
    .sort((a, b) => isNamed(b) - isNamed(a));
  const list = useStableList(wanted, gateKey, JSON.stringify([q, agent, tool, sort]));
  const rows = list.rows.slice(0, pages * PAGE);
  const armed = useArmed(list.layout);
  const cursor = useCursor(rows);
  const { place } = cursor;
  const selected = selection();

  return (
    <div class={cursor.opened ? 'split opened' : 'split'}>
      <div class="master">
        <PageHead title="Inbox">{plural(waiting.length, 'request')} waiting for approval</PageHead>
        <div class="toolbar">
          <Search label="Filter" {...bind('q')} />
          <Filter
            label="Agent"
            all="All agents"
            among={gates.flatMap((gate) => [gate.agent, ...(gate.parents ?? [])])}
            {...bind('agent')}
          />
          <Filter label="Tool" all="All tools" among={gates.map((gate) => gate.tool)} {...bind('tool')} />
          <Select label="Sort" options={[...ORDERS].map(([name, [label]]) => [name, label])} {...bind('sort')} />
        </div>
        {rows.length === 0 ? (
          waiting.length === 0 ? (
            <Empty icon="check" tone="good" title="Nothing is waiting">
              When an agent reaches a step that needs approval, it appears here.
            </Empty>
          ) : (
            <Empty icon="search" title="No request matches">
              The filters hide {plural(waiting.length, 'request')}.
            </Empty>
          )
        ) : (
          <>
            <SelectionBar rows={rows} waiting={waiting} tidy={list.tidy} />
            <ul class="rows scroll" aria-label="Requests">
              {rows.map((row) => (
                <InboxRow
                  key={row.key}
                  row={row}
                  armed={armed}
                  current={row === cursor.row}
                  tabStop={row === (cursor.row ?? rows[0])}
                  selected={selected.has(row.key)}
                  onOpen={() => cursor.open(row.key)}
                  onSelect={() => toggle(row.key)}
                  onDecide={(verb) => void answerGate(verb, row.item)}
                />
              ))}
              {list.rows.length > rows.length && (
                <li class="more">
                  <button onClick={() => replace({ page: String(pages + 1) })}>
                    Show more: {list.rows.length - rows.length} are hidden
                  </button>
                </li>
              )}
            </ul>
          </>
        )}
      </div>
      {place ? (
        <InboxDetail
          key={JSON.stringify(place)}
          id={place.id}
          code={place.gate ?? ''}
          item={cursor.row?.item}
          onBack={cursor.close}
        />
      ) : (
        (waiting.length > 0 || rows.length > 0) && <NothingOpen what="request" />
      )}
    </div>
  );
}
