// Holds one conversation through the public SDK. After each request, it notes the answer and every ledger of the tree.
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE = 300_000;

export async function converse(takeback, { id, kind, requests }) {
  const story = { id, reports: [], errors: [] };
  const deadline = Date.now() + PATIENCE;
  /** A request that got no answer is sent again under the same `callId`. */
  async function persist(task) {
    while (Date.now() < deadline) {
      try {
        return await Promise.race([task(), sleep(deadline - Date.now(), undefined, { ref: false }).then(giveUp)]);
      } catch (error) {
        if (!story.errors.includes(error.message)) story.errors.push(error.message);
        await sleep(500);
      }
    }
    return giveUp();
  }
  function giveUp() {
    throw new Error(`it was not over after ${PATIENCE / 1000} s`);
  }

  const plans = [];
  async function send(live, { ask, calls = [], of }, callId) {
    const steps = calls.map(({ effect, args }) => ({ tool: `${kind}.${effect}`, args }));
    if (ask === 'turn') return live.turn(undefined, { callId });
    if (ask === 'call') return live.call(steps[0].tool, steps[0].args, { callId });
    if (ask === 'plan') return live.plan({ steps }, { callId });
    if (ask === 'redo') return live.redo({ callId });
    return live.undo({ ...({ turn: { turn: true }, plan: { step: plans[0] } }[of] ?? { all: true }), callId });
  }

  try {
    const root = await persist(() => takeback.open(id));
    const child = await persist(() => root.child('helper', { agent: 'helper' }));
    for (const [number, request] of requests.entries()) {
      const askedAt = Date.now();
      const answer = await persist(() => send(request.inChild ? child : root, request, `request-${number}`));
      const at = Date.now();
      if (request.ask === 'plan') plans.push(answer.id);
      const ids = request.ask === 'turn' || request.ask === 'call' ? [] : [id, child.id, ...plans];
      const read = (each) =>
        each === id ? root.ledger() : each === child.id ? child.ledger() : takeback.get(each).ledger();
      story.reports.push({ askedAt, at, answer, ledgers: await persist(() => Promise.all(ids.map(read))) });
    }
    story.last = await persist(() => root.close());
  } catch (error) {
    story.errors.push(error.message);
  }
  return story;
}
