// Holds a replay against the recording and the store's own record.
import { isDeepStrictEqual as same } from 'node:util';
import { isRefusal } from './airline.js';
import { COMPENSABLE, IRREVERSIBLE } from './tools.js';

const argsOf = (call) => JSON.parse(call.arguments);
const isResendOf = (a, b) => a.callId === b.callId && a.tool === b.tool && same(argsOf(a), argsOf(b));
const stepsOf = (list) => list.map(({ step }) => step);
const idsOf = (turns) => turns.map(({ reply }) => reply.id);

/** `first` is the earlier turn that this one repeats, id and all: takeback must answer with that one's entry. */
function callFaults({ call, reply, resent, requests, gated, early }, first) {
  const expected = first ? 0 : 1;
  if (requests.length !== expected) return [`reached the store ${requests.length} times, not ${expected}`];
  if (first) return [reply.id !== first.reply.id && 'repeats an earlier call, but has an entry of its own'];
  const [{ tool, args, changed }] = requests;
  const irreversible = IRREVERSIBLE.includes(call.tool);
  const writes = !isRefusal(call) && (irreversible || COMPENSABLE.includes(call.tool));
  const reported = isRefusal(call)
    ? reply.state === 'failed' && reply.reason.includes(call.result)
    : reply.state === 'confirmed' && reply.result?.text === call.result;
  return [
    !(tool === call.tool && same(args, argsOf(call))) && 'reached the store as another call',
    changed !== writes && (changed ? 'changed the store' : 'did not change the store'),
    !reported && `is not reported as recorded: ${reply.message}`,
    resent && !(resent.id === reply.id && resent.state === reply.state) && 'got another answer when sent again',
    gated !== irreversible && (gated ? 'met a gate' : 'met no gate'),
    early && 'was made before its approval',
  ];
}

export function judge({ start, turns, undo, steps, airline }) {
  const firstOf = (turn) => turns.slice(0, turns.indexOf(turn)).find(({ call }) => isResendOf(call, turn.call));
  const misses = turns.flatMap((turn, index) =>
    callFaults(turn, firstOf(turn)).flatMap((fault) => (fault ? `call ${index + 1} (${turn.call.tool}) ${fault}` : [])),
  );

  const distinct = turns.filter((turn) => !firstOf(turn));
  const accepted = (...tools) => distinct.filter(({ call }) => tools.includes(call.tool) && !isRefusal(call));
  const [undoable, lasting] = [accepted(...COMPENSABLE).reverse(), accepted(...IRREVERSIBLE)];
  const sent = (tool) => accepted(tool).map(({ call }) => argsOf(call));
  const restored = same(airline.state, {
    reservations: start.reservations,
    certificates: sent('send_certificate'),
    handoffs: sent('transfer_to_human_agents'),
  });
  const verified = steps.filter((step) => step.state === 'undone' && step.undo.verified).map(({ id }) => id);
  const reservations = undoable.map(({ reply }) => reply.result?.id);
  const checks = {
    'the store is not back at its start': restored,
    'the store was not restored once for each write, the latest first': same(airline.restores, reservations),
    'the store got a call during the undo': airline.requests.length === turns.flatMap((turn) => turn.requests).length,
    'the undo does not list the writes as undone': same(stepsOf(undo.undone), idsOf(undoable)),
    'the ledger does not show the writes as undone and verified': same(verified.reverse(), idsOf(undoable)),
    'the undo does not list just the irreversible calls as kept': same(
      stepsOf(undo.kept).sort(),
      idsOf(lasting).sort(),
    ),
  };
  misses.push(...Object.keys(checks).filter((miss) => !checks[miss]));

  const refusals = distinct.filter(({ call }) => isRefusal(call));
  const counts = {
    calls: turns.length,
    distinct: distinct.length,
    madeOnce: distinct.filter(({ requests }) => requests.length === 1).length,
    resent: turns.filter(({ resent }) => resent).length,
    refusals: refusals.length,
    reported: refusals.filter(({ reply }) => reply.state === 'failed').length,
    writes: undoable.length,
    undone: verified.length,
    restored: Number(restored),
  };
  return { misses, counts, kept: lasting.map(({ call }) => call) };
}
