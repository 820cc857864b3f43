import type { VNode } from 'preact';
import type { GateItem } from '../../views.js';
import { Badge, fullTime, span } from '../parts/basics.js';
import { riskOf } from '../parts/gate.js';
import { Icon } from '../parts/icon.js';
import { type Row, useArmed } from '../use-stable-list.js';
import type { Label } from '../words.js';
import { type Answer, type GateVerb, isClosed, isSending } from './inbox-decide.js';

interface Props {
  row: Row<GateItem>;
  layout: string;
  answer?: Answer;
  current: boolean;
  selected: boolean;
  onOpen: () => void;
  onSelect: () => void;
  onDecide: (verb: GateVerb) => void;
}

export const isOpen = ({ gone }: Row<GateItem>, answer: Answer | undefined): boolean => !gone && !isClosed(answer);

function answerLabel(answer: Answer | undefined): Label {
  if (isSending(answer)) return ['Sending…', 'info'];
  if (!isClosed(answer)) return ['Closed', 'plain'];
  return answer?.verb === 'approve' ? ['Approved', 'good'] : ['Rejected', 'bad'];
}

export function InboxRow({ row, layout, answer, current, selected, onOpen, onSelect, onDecide }: Props): VNode {
  const { summary, tool, agent, id, deadline, needs, approvals } = row.item;
  const armed = useArmed(layout);
  const open = isOpen(row, answer);
  const left = Date.parse(deadline) - Date.now();
  const tabIndex = current ? 0 : -1;
  return (
    <li class={open ? 'row' : 'row closed'} aria-current={current}>
      <label class="pick">
        <input
          type="checkbox"
          aria-label={`Select ${id}`}
          aria-keyshortcuts={current ? 'x' : undefined}
          tabIndex={tabIndex}
          checked={selected}
          disabled={!open}
          onChange={onSelect}
        />
      </label>
      <button class="row-main" tabIndex={tabIndex} onClick={onOpen}>
        <span class="row-title" title={summary}>
          {summary}
        </span>
        <span class="row-meta">
          {open && answer?.outcome?.ok === false && <Badge label={['Not decided', 'bad']} />}
          {open && row.late && <Badge label={['New', 'info']} />}
          <Badge label={riskOf(row.item)} />
          {needs > 1 && <Badge label={[`${approvals.length} of ${needs}`, 'plain']} />}
          <span class="meta">
            {agent && <span>{agent}</span>}
            <span>{tool}</span>
            <span>{id}</span>
          </span>
        </span>
      </button>
      <span class={left < 3_600_000 && open ? 'row-time soon' : 'row-time'} title={`Expires ${fullTime(deadline)}`}>
        {open && (left > 0 ? `${span(left)} left` : 'Expired')}
      </span>
      <span class="row-actions">
        {open && !isSending(answer) ? (
          <>
            <button
              class="reject"
              title="Reject"
              aria-label={`Reject ${id}`}
              tabIndex={-1}
              disabled={!armed}
              onClick={() => onDecide('reject')}
            >
              <Icon name="cross" />
            </button>
            <button
              class="approve"
              title="Approve"
              aria-label={`Approve ${id}`}
              tabIndex={-1}
              disabled={!armed}
              onClick={() => onDecide('approve')}
            >
              <Icon name="check" />
            </button>
          </>
        ) : (
          <Badge label={answerLabel(answer)} />
        )}
      </span>
    </li>
  );
}
