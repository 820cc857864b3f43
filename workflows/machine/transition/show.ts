// Decides when Temporal's memo and search attributes are written: when what a person must know changes, not at each step.
import { sameJson } from '../../../contract/common/json.js';
import { memoFor, SUB_AGENTS } from '../../../contract/protocol/memo.js';
import { summarize, whileWaiting } from '../../../contract/ledger/summary.js';
import { withGateContext } from '../../../contract/ledger/gate-context.js';
import { deferredSteps } from '../../../contract/ledger/awaited.js';
import { ledgerOf, type Turn } from './state.js';

export function show({ state, actions }: Turn): void {
  const ledger = ledgerOf(state);
  const { shown } = state;
  // A live saga learns of its tools as it goes. Until a worker has prepared a call, its tool is only an agent's text.
  const steps = shown && !ledger.live ? [] : ledger.steps;
  const added = steps.filter(({ live, call, tool }) => (!live || call) && !shown?.tools.has(tool));
  const sameStatus = shown?.ledger.status === ledger.status;
  const same = sameStatus && shown.ledger.gates === ledger.gates && shown.ledger.stuck === ledger.stuck;
  const deferred = deferredSteps(ledger).map(({ step, until }) => [step.id, until]);
  const pauseAndWaits = JSON.stringify([ledger.paused, whileWaiting(ledger), deferred]);
  // The details list ignored signals. In histories of format 1, an ignored signal writes no memo.
  const sameIgnored = ledger.format === 1 || shown?.ledger.ignored.at(-1) === ledger.ignored.at(-1);
  const earlier = JSON.stringify(withGateContext(ledger).gates.map((gate) => [gate.earlier, gate.moreEarlier]));
  const agents = ledger.live?.agents;
  const isIndexed = added.length === 0 && sameJson(agents ?? [], shown?.ledger.live?.agents ?? []);
  if (same && sameIgnored && isIndexed && pauseAndWaits === shown.pauseAndWaits) {
    if (earlier === shown.earlier) return;
    // Histories of format 1 write no memo for this. The details add nothing to history.
    if (ledger.format === 1) {
      state.shown = { ...shown, earlier };
      return void actions.push({ type: 'show', ledger });
    }
  }

  const tools = new Set([...(shown?.tools ?? []), ...added.map(({ tool }) => tool)]);
  state.shown = { ledger, pauseAndWaits, earlier, tools };
  const attributes = {
    status: ledger.status,
    agent: shown ? undefined : ledger.agent,
    tools: isIndexed ? undefined : [...(agents ? [SUB_AGENTS] : []), ...tools],
  };
  actions.push({
    type: 'show',
    ledger,
    memo: memoFor({ ...summarize(ledger), tools: [...tools] }),
    attributes: ledger.setup?.searchAttributes && (!sameStatus || !isIndexed) ? attributes : undefined,
  });
}
