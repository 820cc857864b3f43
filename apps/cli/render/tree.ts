// A conversation's steps under their turns, plans and children.
import { oneLine } from '../../../contract/common/text.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { type Node, outlineOf, ownAgentOf } from '../../../contract/ledger/outline.js';
import { awaitedIn } from '../../../contract/ledger/awaited.js';
import { narrow } from '../../../workflows/machine/index.js';
import { renderStep, stepLines } from './steps.js';
import { bold, brief, dim, indent, statusWord } from './style.js';

export function renderTree(ledger: Ledger): string[] {
  const line = stepLines(ledger);
  function heading(node: Exclude<Node, { kind: 'step' }>): string {
    if (node.kind === 'turn') return [bold(node.turn.id), brief(node.turn.title, 100)].join('  ').trimEnd();
    const { id, kind, title } = node.branch;
    const [agent, { status }] = [ownAgentOf(ledger, node.branch), narrow(ledger, id) as Ledger];
    const name = `${bold(kind)} ${brief(title, 100)}${agent ? ` (agent ${brief(agent, 60)})` : ''}`;
    return `${name} ${dim('→')} ${statusWord(status)}  ${dim(oneLine(id))}`;
  }
  const render = (nodes: Node[]): string[] =>
    nodes.flatMap((node) =>
      node.kind === 'step'
        ? [renderStep(line, node.step, awaitedIn(ledger, node.step))]
        : indent([heading(node), ...render(node.nodes)]),
    );
  return render(outlineOf(ledger));
}
