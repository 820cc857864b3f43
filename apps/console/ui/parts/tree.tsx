// Puts a timeline's events under their turns, plans and children. Within each, they stay in the order that they happened.
import type { VNode } from 'preact';
import { groupBy } from '../../../../contract/common/group-by.js';
import type { Step } from '../../../../contract/ledger/ledger.js';
import { type Node, outlineOf, ownAgentOf, stepsUnder } from '../../../../contract/ledger/outline.js';
import type { Branch, Turn } from '../../../../contract/ledger/tree.js';
import type { SagaDetails } from '../../repair-views.js';
import { STATUS } from '../words.js';
import { Badge, SagaLink } from './basics.js';
import { Icon } from './icon.js';
import { undo } from './undo-dialog.js';

export type Timed = [time: number, event: VNode, step?: string];

export const KIND: Record<Branch['kind'], string> = { plan: 'Plan', child: 'Child', saga: 'Nested saga' };

const mayBeUndone = ({ state, call, unchanged }: Step): boolean =>
  state === 'confirmed' && !unchanged && call !== undefined && call.tier < 2 && call.reversibility !== 'read';

function TurnHeading({ view, turn, steps }: { view: SagaDetails; turn: Turn; steps: Step[] }): VNode {
  const { id, stop } = view.ledger;
  return (
    <header>
      <strong>{turn.title ?? 'A turn'}</strong>
      <span class="chips">
        <span class="muted">{turn.id}</span>
        {!stop && steps.some(mayBeUndone) && (
          <button class="link" onClick={() => undo({ id: turn.branch ?? id, turn: turn.id })}>
            <Icon name="undo" /> Undo turn…
          </button>
        )}
      </span>
    </header>
  );
}

function BranchHeading({ view, branch }: { view: SagaDetails; branch: Branch }): VNode {
  const [agent, status] = [ownAgentOf(view.ledger, branch), view.branches[branch.id]];
  return (
    <header>
      <strong>
        {KIND[branch.kind]}: {branch.title}
      </strong>
      <span class="chips">
        {status && <Badge label={STATUS[status]} />}
        {agent && <span class="muted">Agent {agent}</span>}
        <SagaLink id={branch.id} />
      </span>
    </header>
  );
}

export function asTree(view: SagaDetails, events: Timed[]): VNode[] {
  const held = new Set(view.ledger.steps.map(({ id }) => id));
  const byStep = groupBy(events, ([, , step = '']) => (held.has(step) ? step : ''));
  // Events at one moment keep the order that they were given in.
  const rank = new Map(events.map((event, index) => [event, index]));
  const inOrder = (list: Timed[]): Timed[] =>
    list.sort((a, b) => a[0] - b[0] || (rank.get(a) ?? -1) - (rank.get(b) ?? -1));

  function eventsOf(node: Node): Timed[] {
    if (node.kind === 'step') return byStep.get(node.step.id) ?? [];
    const { id, startedAt } = node.kind === 'turn' ? node.turn : node.branch;
    const inside = inOrder(node.nodes.flatMap(eventsOf));
    const group: Timed = [
      inside[0]?.[0] ?? Date.parse(startedAt),
      <li key={id} class={`limb ${node.kind}`}>
        {node.kind === 'turn' ? (
          <TurnHeading view={view} turn={node.turn} steps={stepsUnder(node.nodes)} />
        ) : (
          <BranchHeading view={view} branch={node.branch} />
        )}
        {inside.length > 0 && <ol>{inside.map(([, event]) => event)}</ol>}
      </li>,
    ];
    if (inside[0]) rank.set(group, rank.get(inside[0]) ?? -1);
    return [group];
  }
  return inOrder([...outlineOf(view.ledger).flatMap(eventsOf), ...(byStep.get('') ?? [])]).map(([, event]) => event);
}
