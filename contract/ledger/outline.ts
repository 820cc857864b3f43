// A conversation as a person reads it: its turns, and in each the calls, plans and children that it led to.
import { stepNumber } from './archive.js';
import type { Ledger, Step } from './ledger.js';
import { type Branch, BRANCH_MARK, branchId, isWithin, type Turn } from './tree.js';

/** A child that works in several turns is in each of them, with the steps of that turn. */
export type Node =
  | { kind: 'step'; step: Step }
  | { kind: 'turn'; turn: Turn; nodes: Node[] }
  | { kind: 'branch'; branch: Branch; nodes: Node[] };

export const stepsUnder = (nodes: Node[]): Step[] =>
  nodes.flatMap((node) => (node.kind === 'step' ? [node.step] : stepsUnder(node.nodes)));

/** A step, or a branch that has no step. */
type Leaf = { step?: Step; branch?: string; position: number; turnIn: (owner: string) => string | undefined };

/** In the order that they were asked for. A turn that led to nothing is left out. */
export function outlineOf({ id: top, steps, live }: Ledger): Node[] {
  const { branches = [], turns = [] } = live ?? {};
  const [branchOf, turnOf] = [new Map(branches.map((it) => [it.id, it])), new Map(turns.map((it) => [it.id, it]))];
  const root = live?.branch ? undefined : top;
  const ownerOf = (turn: Turn): string | undefined => turn.branch ?? root;
  const used = new Set([...steps.map((step) => step.live?.branch), ...branches.map(({ parent }) => parent)]);
  const leaves: Leaf[] = [
    ...steps.map((step, index) => ({
      step,
      branch: step.live?.branch,
      position: live ? stepNumber(step.id) : index,
      turnIn: (owner: string) =>
        owner === root ? step.live?.turn : step.live?.childTurns?.find(([id]) => id === owner)?.[1],
    })),
    ...branches
      .filter(({ id }) => !used.has(id))
      .map(({ id, afterCalls, startedAt }) => ({
        branch: id,
        position: afterCalls + 0.5,
        turnIn: (owner: string) =>
          turns.findLast(
            (turn) => ownerOf(turn) === owner && turn.afterCalls <= afterCalls && turn.startedAt <= startedAt,
          )?.id,
      })),
  ].sort((a, b) => a.position - b.position);

  const tree: Node[] = [];
  const groups = new Map<string, Node[]>();
  for (const { step, branch, turnIn } of leaves) {
    let [nodes, path] = [tree, ''];
    const enter = (id: string, node: Node & { nodes: Node[] }): void => {
      path += `\n${id}`;
      if (!groups.has(path)) {
        groups.set(path, node.nodes);
        nodes.push(node);
      }
      nodes = groups.get(path) as Node[];
    };
    for (const owner of pathTo(top, branch)) {
      const [inner, turn] = [branchOf.get(owner), turnOf.get(turnIn(owner) ?? '')];
      if (inner) enter(owner, { kind: 'branch', branch: inner, nodes: [] });
      if (turn) enter(turn.id, { kind: 'turn', turn, nodes: [] });
    }
    if (step) nodes.push({ kind: 'step', step });
  }
  return tree;
}

/** `top`, then each branch on the way down to `branch`. */
function pathTo(top: string, branch: string | undefined): string[] {
  if (branch === undefined || branch === top || !isWithin(branch, top)) return [top];
  const names = branch.slice(top.length + BRANCH_MARK.length).split(BRANCH_MARK);
  return [top, ...names.map((_, index) => branchId(top, names.slice(0, index + 1).join(BRANCH_MARK)))];
}

/** The agent of a child that has one of its own. */
export function ownAgentOf({ agent, live }: Ledger, { actor, parent }: Branch): string | undefined {
  const above = live?.branches?.find(({ id }) => id === parent)?.actor?.agent ?? agent;
  return actor?.agent === above ? undefined : actor?.agent;
}
