// Plays one recorded run through a live saga, then undoes it.
import { operator } from 'takeback/operator';
import { COMPENSABLE, IRREVERSIBLE } from './tools.js';

/** Returns what takeback said, and what the store held, for the judge. */
export async function replay(takeback, id, run, airline) {
  const start = structuredClone(airline.state);
  const live = await takeback.open(id, { agent: 'tau-airline' });
  const turns = [];
  for (const call of run.calls) {
    airline.recorded = call;
    const send = () => live.call(call.tool, call.arguments, { callId: call.callId });
    const seen = airline.requests.length;
    let reply = await send();
    const turn = { call, gated: Boolean(reply.gate), early: Boolean(reply.gate) && airline.requests.length > seen };
    if (reply.gate) {
      await operator(takeback).approve(id, { gate: reply.gate.code, by: 'benchmark' });
      reply = await live.wait(reply.id);
    }
    // As a host does when it has lost the answer.
    const resent = [...COMPENSABLE, ...IRREVERSIBLE].includes(call.tool) ? await send() : undefined;
    turns.push({ ...turn, reply, resent, requests: airline.requests.slice(seen) });
  }
  const undo = await live.undo({ all: true });
  const { steps } = await takeback.get(id).ledger();
  await live.close();
  return { start, turns, undo, steps, airline };
}
