import type { VNode } from 'preact';
import type { GateItem } from '../../views.js';
import { isTaken } from '../batch.js';
import { holdsOf } from '../holds.js';
import { Badge, fullTime, span } from '../parts/basics.js';
import { riskOf } from '../parts/gate.js';
import { Icon } from '../parts/icon.js';
import type { Row } from '../use-stable-list.js';
import type { Label } from '../words.js';
import { type Answer, answerOf, type GateVerb, isClosed, isSending } from './inbox-decide.js';

interface Props {
  row: Row<GateItem>;
  armed: boolean;
  current: boolean;
  /** Tab stops at one row only. */
  tabStop: boolean;
  selected: boolean;
  onOpen: () => void;
  onSelect: () => void;
  onDecide: (verb: GateVerb) => void;
}

export const isOpen = ({ gone, key }: Row<GateItem>): boolean => !gone && !isClosed(answerOf(key));

function answerLabel(answer: Answer | undefined): Label {
  if (!answer) return ['Closed', 'plain'];
  if (!answer.result) return ['Sending…', 'info'];
  if (!isTaken(answer.result)) return ['Closed', 'plain'];
  if (answer.edited) return ['Edited', 'good'];
  return answer.verb === 'approve' ? ['Approved', 'good'] : ['Rejected', 'bad'];
}

/** Says that the answer sent from this page was not taken, or that what followed it went wrong. */
function troubleLabel({ verb, result }: Answer): Label | undefined {
  if (result?.phase === 'refused') return ['Your answer was refused', 'bad'];
  if (result?.phase === 'unsure') return ['No answer came', 'bad'];
  return result?.phase === 'failed' ? [verb === 'approve' ? 'Went wrong' : 'Stuck', 'bad'] : undefined;
}

export function InboxRow({ row, armed, current, tabStop, selected, onOpen, onSelect, onDecide }: Props): VNode {
  const { summary, tool, agent, id, deadline, needs, approvals } = row.item;
  const answer = answerOf(row.key);
  const trouble = answer && troubleLabel(answer);
  const open = isOpen(row);
  const left = Date.parse(deadline) - Date.now();
  const tabIndex = tabStop ? 0 : -1;
  return (
    <li class={open ? 'row' : 'row closed'} aria-current={current}>
      <label class="pick">
        <input
          type="checkbox"
          aria-label={`Select ${id}`}
          aria-keyshortcuts={current ? 'x' : undefined}
          tabIndex={tabIndex}
          checked={selected && open}
          disabled={!open}
          onChange={onSelect}
        />
      </label>
      <button class="row-main" tabIndex={tabIndex} onClick={onOpen}>
        <span class="row-title" title={summary}>
          {summary}
        </span>
        <span class="row-meta">
          {trouble && <Badge label={trouble} />}
          {open && holdsOf(row.item).map(({ label }) => <Badge key={label[0]} label={label} />)}
          {open && row.item.earlierNotDone && <Badge label={['Earlier call not done', 'warn']} />}
          <Badge label={riskOf(row.item)} />
          {open && needs > 1 && <Badge label={[`${approvals.length} of ${needs}`, 'plain']} />}
          {open && row.late && <Badge label={['New', 'info']} />}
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
