// What has become of the calls before a gate. It is worked out at each read and never stored, so it cannot be stale.
import type { EarlierAtGate, Gate, Ledger, Step } from './ledger.js';
import { isWithin } from './tree.js';

const MOST_LISTED = 10;
const WAITING: Step['state'][] = ['pending', 'awaiting-approval', 'submitted'];

/** The earlier calls of the conversation that the gated call may take for done, and that are not. The latest first. */
function notDoneBefore({ steps }: Pick<Ledger, 'steps'>, gate: Gate): Step[] {
  const index = steps.findIndex(({ id }) => id === gate.step);
  const gated = steps[index]?.live;
  if (!gated || gate.kind === 'undo') return [];
  const isSince = (time: string | undefined): boolean => time === undefined || time >= gated.askedAt;
  const isNotDone = ({ state, live, call, undo }: Step): boolean => {
    // The agent was told that such a call waits, and may not have heard of its rejection.
    if (state === 'rejected') return live?.turn === gated.turn || isSince(live?.settledAt);
    if (live?.joined !== undefined || (call?.reversibility === 'read' && state !== 'awaiting-approval')) return false;
    if (state === 'failed' || state === 'skipped') return isSince(live?.settledAt);
    if (state === 'undoing' || state === 'undone') return isSince(undo?.endedAt);
    return WAITING.includes(state);
  };
  return steps.slice(0, index).filter(isNotDone).reverse();
}

/** For a list of gates. A saga of format 1 cannot keep this number up to date in its memo, so it has none. */
export function countNotDone(ledger: Ledger, gate: Gate): { earlierNotDone?: number } {
  const count = ledger.format === 1 ? 0 : notDoneBefore(ledger, gate).length;
  return count > 0 ? { earlierNotDone: count } : {};
}

/** The steps that some gate lists. They stay in the ledger while it is open. */
export function listedAtGates(ledger: Ledger): Step[] {
  return ledger.gates.flatMap((gate) => notDoneBefore(ledger, gate).slice(0, MOST_LISTED));
}

/** The ledger with `earlier` on each gate that has something to say. */
export function withGateContext(ledger: Ledger): Ledger {
  if (!ledger.live || ledger.gates.length === 0) return ledger;
  return { ...ledger, gates: ledger.gates.map((gate) => withContext(ledger, gate)) };
}

function withContext(ledger: Ledger, gate: Gate): Gate {
  const steps = notDoneBefore(ledger, gate);
  if (steps.length === 0) return gate;
  const more = steps.length - MOST_LISTED;
  return {
    ...gate,
    earlier: steps.slice(0, MOST_LISTED).reverse().map(entryOf),
    ...(more > 0 && { moreEarlier: more }),
  };
}

/** The answer to a call or a redo, with `earlier` on its gates as the branch that asked may see it. `whole` is the root's ledger. */
export function answerWithContext<Answer extends object>(whole: Ledger, answer: Answer, branch?: string): Answer {
  const { gate, steps } = answer as { gate?: Gate; steps?: object[] };
  if (steps) return { ...answer, steps: steps.map((step) => answerWithContext(whole, step, branch)) };
  if (!gate) return answer;
  const told = withContext(whole, gate);
  return { ...answer, gate: branch === undefined ? told : seenFrom(branch, told) };
}

/** A branch learns that a call outside it is not done, and which tool it is of, but not what it is about. */
export function seenFrom(branch: string, gate: Gate): Gate {
  const earlier = gate.earlier?.map((call) => (isWithin(call.branch, branch) ? call : { ...call, summary: call.tool }));
  return earlier ? { ...gate, earlier } : gate;
}

function entryOf({ id, tool, state, call, live }: Step): EarlierAtGate {
  const halted = state === 'undoing' && (live?.setAside ? 'undo-blocked' : live?.stuck && 'undo-stuck');
  return {
    step: id,
    tool,
    state: halted || state,
    summary: call?.summary ?? tool,
    ...(live?.branch && { branch: live.branch }),
  };
}
