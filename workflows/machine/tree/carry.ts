// Keeps a long conversation's branches, turns and redos bounded. Each stays for as long as a step of it does.
import type { Archive } from '../../../contract/ledger/archive.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Live } from '../../../contract/ledger/live.js';
import { type Branch, BRANCH_MARK, type Turn } from '../../../contract/ledger/tree.js';
import { awaitsUndo } from '../step/effects.js';
import { isIn, isInUnfinished, isUnfinished, turnOf } from './branches.js';
import { finalStepOf } from './select.js';

/** How many children that are open, and have no step in the ledger, can still take a call. */
const IDLE_CHILDREN = 200;
/** How many archived children keep their names from other agents. */
const ARCHIVED_CHILDREN = 10_000;

type Records = Pick<Live, 'branches' | 'turns'>;

/** `needed` by a ledger with these steps, and the `others`. The latest `size` of each kind are always needed. */
export function splitRecords(live: Live, steps: readonly Step[], size: number): { needed: Records; others: Records } {
  const { branches = [], turns = [] } = live;
  const idle = branches.filter(({ kind, closed }) => kind === 'child' && !closed).slice(-IDLE_CHILDREN);
  const wanted = [...branches.filter(isUnfinished), ...branches.slice(-size), ...idle].map(({ id }) => id);
  const ids = new Set<string | undefined>([undefined]);
  for (let id of new Set([...wanted, ...steps.flatMap((step) => step.live?.branch ?? [])]))
    for (; id.includes(BRANCH_MARK); id = id.slice(0, id.lastIndexOf(BRANCH_MARK))) ids.add(id);

  const present = new Map(turns.filter(({ branch }) => ids.has(branch)).map(({ branch, id }) => [branch, id]));
  const named = steps.flatMap(({ live }) => [live?.turn, ...(live?.childTurns ?? []).map(([, turn]) => turn)]);
  for (const id of [...present.values(), ...named, ...turns.slice(-size).map(({ id }) => id)]) ids.add(id);

  const pick = (isNeeded: boolean): Records => ({
    ...(live.branches && { branches: branches.filter(({ id }) => ids.has(id) === isNeeded) }),
    ...(live.turns && { turns: turns.filter(({ id }) => ids.has(id) === isNeeded) }),
  });
  return { needed: pick(true), others: pick(false) };
}

/** So that a plan or a turn that is sent again is still taken once. Opening a child again does no harm. */
export function digestsOf({ branches = [], turns = [] }: Records): { digest: string; id: string }[] {
  return [...branches.filter(({ kind }) => kind !== 'child'), ...turns];
}

/** The records, with the steps that are leaving for good counted in them. `staying` are those that leave an effect. */
export function withRetired({ branches, turns }: Live, leaving: Step[], staying: Step[]): Records {
  const countBranch = (branch: Branch): Branch => {
    const effects = (branch.retired?.effects ?? 0) + staying.filter((step) => isIn(step, branch.id)).length;
    const someUndone =
      branch.retired?.someUndone ??
      (leaving.some((step) => step.state === 'undone' && isIn(step, branch.id)) || undefined);
    return effects > 0 || someUndone ? { ...branch, retired: { effects, someUndone } } : branch;
  };
  const countTurn = (turn: Turn): Turn => {
    const added = staying.filter((step) => turnOf(step, turn.branch) === turn.id).length;
    return added > 0 ? { ...turn, retired: { effects: (turn.retired?.effects ?? 0) + added } } : turn;
  };
  return { ...(branches && { branches: branches.map(countBranch) }), ...(turns && { turns: turns.map(countTurn) }) };
}

export function withArchived(branches: Branch[], archived: readonly Step[]): Branch[] {
  return branches.map((branch) => ({
    ...branch,
    archived: archived.filter((step) => isIn(step, branch.id)).length || undefined,
  }));
}

export function childrenIn({ agent }: Ledger, { branches }: Records): Archive['children'] {
  const children = branches?.filter(({ kind }) => kind === 'child').slice(-ARCHIVED_CHILDREN);
  return children?.map(({ id, actor }) => [id, actor?.agent ?? agent ?? null]);
}

/** The ledger's records, and those of its archive. A child that was opened again is in both. */
export function mergeRecords(live: Live, archived: Records): Records {
  const byAge = (a: Branch | Turn, b: Branch | Turn): number =>
    a.afterCalls - b.afterCalls || Date.parse(a.startedAt) - Date.parse(b.startedAt) || a.id.length - b.id.length;
  const old = new Map(archived.branches?.map((branch) => [branch.id, branch]));
  const held = (live.branches ?? []).map((branch) => {
    const { startedAt, afterCalls, retired } = old.get(branch.id) ?? branch;
    old.delete(branch.id);
    return { ...branch, startedAt, afterCalls, retired, archived: undefined };
  });
  return {
    ...(live.branches && { branches: [...old.values(), ...held].sort(byAge) }),
    ...(live.turns && { turns: [...(archived.turns ?? []), ...live.turns].sort(byAge) }),
  };
}

/** The ids of the steps that stay in the ledger itself: those of unfinished branches, and what the latest undos took back. */
export function heldForTree(saga: Ledger, live: Live, size: number): Set<string | undefined> {
  const held = new Set<string | undefined>();
  let room = size;
  for (const { asker, reply, choice } of live.undos.toReversed()) {
    if (asker !== 'user') continue;
    const ids = [...(reply?.undone.map(({ step }) => step) ?? []), ...(choice?.withdrawn ?? [])];
    if ((room -= ids.length) < 0) break;
    for (const id of ids) held.add(id);
  }
  for (const step of saga.steps) if (!step.live?.settledAt || isInUnfinished(saga, step)) held.add(step.id);
  // A redo needs its first call, and the steps that it refers to. A redo that failed shows that it may be asked for again.
  const byId = new Map(saga.steps.map((step) => [step.id, step]));
  for (const id of [...held]) {
    const { redoes, redoneAs, references } = byId.get(id ?? '')?.live ?? {};
    for (const other of [redoes, redoneAs, ...(references?.steps.map(([, source]) => source) ?? [])]) held.add(other);
  }
  return held;
}

/** A plan's point of no return is kept, in the ledger or its archive, while another step of the plan could be undone. */
export function finalSteps(saga: Ledger): (Step | undefined)[] {
  return saga.steps.filter((step) => awaitsUndo(step)).map(finalStepOf(saga));
}
