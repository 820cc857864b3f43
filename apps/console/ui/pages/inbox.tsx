import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../../../contract/common/text.js';
import type { GateItem } from '../../views.js';
import { Empty } from '../parts/basics.js';
import { Filter, matches, PageHead, Search, Select, TidyButton } from '../parts/controls.js';
import { useCursor } from '../use-cursor.js';
import { useStableList } from '../use-stable-list.js';
import { gateKey, type GateVerb, isClosed, useAnswers } from './inbox-decide.js';
import { InboxDetail } from './inbox-detail.js';
import { InboxRow, isOpen } from './inbox-row.js';

const PAGE = 500;

const ORDERS: Record<string, (a: GateItem, b: GateItem) => number> = {
  'Deadline first': (a, b) => a.deadline.localeCompare(b.deadline),
  'Newest first': (a, b) => b.openedAt.localeCompare(a.openedAt),
  'Riskiest first': (a, b) => b.tier - a.tier,
  'By tool': (a, b) => a.tool.localeCompare(b.tool),
  'By agent': (a, b) => (a.agent ?? '').localeCompare(b.agent ?? ''),
};

export function Inbox({ gates }: { gates: GateItem[] }): VNode {
  const [view, setView] = useState({ search: '', agent: '', tool: '', order: 'Deadline first' });
  const [limit, setLimit] = useState(PAGE);
  const [picked, setPicked] = useState(new Set<string>());
  const answers = useAnswers();

  // The list lags a moment behind the ledgers, so a gate answered here may still be in it.
  const waiting = gates.filter((gate) => !isClosed(answers.of(gate)));
  const wanted = waiting
    .filter(({ agent, tool }) => (!view.agent || agent === view.agent) && (!view.tool || tool === view.tool))
    .filter(({ id, summary, tool, agent, code, owner }) =>
      matches(view.search, [id, summary, tool, agent, code, owner]),
    )
    .sort(ORDERS[view.order]);
  const list = useStableList(wanted, gateKey, JSON.stringify(view));
  const rows = list.rows.slice(0, limit);
  const cursor = useCursor(rows);
  const current = cursor.row;

  const open = rows.filter((row) => isOpen(row, answers.of(row.item)));
  const chosen = open.filter(({ key }) => picked.has(key)).map(({ item }) => item);
  // This stays true if others answer the selected gates, so that the "approve" key does not go to the open request.
  const selecting = rows.some(({ key, item }) => picked.has(key) && !isClosed(answers.of(item)));
  const all = chosen.length > 0 && chosen.length === open.length;
  const bind = (name: keyof typeof view): { value: string; onChange: (value: string) => void } => ({
    value: view[name],
    onChange: (value) => setView({ ...view, [name]: value }),
  });
  function toggle(key: string): void {
    const next = new Set(picked);
    if (!next.delete(key)) next.add(key);
    setPicked(next);
  }
  async function decideChosen(verb: GateVerb): Promise<void> {
    await answers.many(verb, chosen);
    const answered = new Set(chosen.filter((gate) => answers.of(gate)?.outcome?.ok).map(gateKey));
    if (answered.size === 0) return;
    setPicked((old) => new Set([...old].filter((key) => !answered.has(key))));
    list.tidy();
  }

  return (
    <div class={cursor.opened ? 'split opened' : 'split'}>
      <div class="master">
        <PageHead title="Inbox">{plural(waiting.length, 'request')} waiting for approval</PageHead>
        <div class="toolbar">
          <Search label="Filter" {...bind('search')} />
          <Filter label="Agent" all="All agents" among={gates.map(({ agent }) => agent)} {...bind('agent')} />
          <Filter label="Tool" all="All tools" among={gates.map(({ tool }) => tool)} {...bind('tool')} />
          <Select label="Sort" options={Object.keys(ORDERS).map((name) => [name, name])} {...bind('order')} />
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
            <div class="list-head">
              <label>
                <span class="pick">
                  <input
                    type="checkbox"
                    aria-label="Select all"
                    aria-keyshortcuts="Shift+X"
                    checked={all}
                    indeterminate={chosen.length > 0 && !all}
                    onChange={() => setPicked(new Set(all ? [] : open.map(({ key }) => key)))}
                  />
                </span>
                {chosen.length > 0 ? `${chosen.length} selected` : `Select all ${open.length}`}
              </label>
              {chosen.length === 0 && <TidyButton count={rows.length - open.length} onClick={list.tidy} />}
              {selecting && (
                <>
                  <button
                    aria-keyshortcuts="r"
                    disabled={chosen.length === 0}
                    onClick={() => void decideChosen('reject')}
                  >
                    Reject selected
                  </button>
                  <button
                    class="primary"
                    aria-keyshortcuts="a"
                    disabled={chosen.length === 0}
                    onClick={() => void decideChosen('approve')}
                  >
                    Approve selected
                  </button>
                </>
              )}
            </div>
            <ul class="rows scroll" aria-label="Requests">
              {rows.map((row) => (
                <InboxRow
                  key={row.key}
                  row={row}
                  layout={list.layout}
                  answer={answers.of(row.item)}
                  current={row === current}
                  selected={picked.has(row.key) && isOpen(row, answers.of(row.item))}
                  onOpen={() => cursor.open(row.key)}
                  onSelect={() => toggle(row.key)}
                  onDecide={(verb) => {
                    void answers.one(verb, row.item);
                  }}
                />
              ))}
              {list.rows.length > limit && (
                <li class="more">
                  <button onClick={() => setLimit(limit + PAGE)}>
                    Show more: {list.rows.length - limit} are hidden
                  </button>
                </li>
              )}
            </ul>
          </>
        )}
      </div>
      {current && (
        <InboxDetail
          key={current.key}
          item={current.item}
          answer={answers.of(current.item)}
          onDecide={(verb, reason) => void answers.one(verb, current.item, reason)}
          onBack={cursor.close}
        />
      )}
    </div>
  );
}
