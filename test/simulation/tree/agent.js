// The agent of a conversation with a tree, and its sub-agents and nested sagas. Each sends what the SDK would.
import { endDigest } from '../../../dist/contract/ledger/live.js';
import { branchId } from '../../../dist/contract/ledger/tree.js';
import { PARENT_SIGNALS } from '../../../dist/contract/protocol/names.js';
import { answerForWorkflow } from '../../../dist/workflows/machine/index.js';
import { act, order, SIGNED, THINKING } from '../people.js';
import { argsOf, planOf } from '../tools.js';

/** A signal that the saga refuses leaves nothing in its ledger, so a nested saga waits only this long. */
const PATIENCE = 20_000;

const pick = (list, n) => list[n % list.length];

class Agent {
  /** The children and nested sagas that it has asked for. */
  #places = [];
  #plans = [];
  #turns = [];
  #unused;

  constructor(tree) {
    this.tree = tree;
    this.#unused = [...tree.targets];
  }

  /** Resolves when the request is answered, refused or given up. */
  async take(event, number) {
    const { tree } = this;
    const { kind, n, force, place } = event;
    const isBuilding = kind === 'call' || kind === 'nested';
    const places = this.#places.filter(({ replyTo }) => isBuilding || !replyTo);
    const { id: branch, replyTo } = (place % 3 > 0 && pick(places, place >> 1)) || {};
    const digest = `${kind}-${number}`;
    const inside = branchId(branch ?? tree.id, digest);
    const send = (request) => this.#send({ digest, branch, replyTo, ...request });

    switch (kind) {
      case 'call': {
        const [target] = this.#use(1, branch);
        const call = target && { tool: target.tool, args: argsOf(target), callId: digest, likeness: target.name };
        return call && send({ ask: 'call', ...call });
      }
      case 'plan': {
        const targets = this.#use(1 + (n % 4), inside);
        if (targets.length === 0) return undefined;
        this.#plans.push(inside);
        return send({ ask: 'plan', name: digest, plan: planOf(targets) });
      }
      case 'turn': {
        const turn = await send({ ask: 'turn' });
        return turn?.id && this.#turns.push({ id: turn.id, branch });
      }
      case 'child':
        this.#places.push({ id: inside });
        return send({ ask: 'branch', kind: 'child', name: digest, as: force ? { agent: digest } : undefined });
      case 'nested':
        this.#places.push({ id: inside, replyTo: digest });
        return send({ ask: 'branch', kind: 'saga', name: digest, replyTo: digest });
      case 'end': {
        const nested = this.#places.findLast((each) => each.replyTo);
        if (!nested) return undefined;
        this.#places.splice(this.#places.indexOf(nested), 1);
        this.#plans.push(nested.id);
        const as = n % 2 ? 'complete' : 'unwind';
        return send({ ask: 'end', as, digest: endDigest(nested.id), branch: nested.id, replyTo: nested.replyTo });
      }
      case 'undo':
        return send({ ask: 'undo', asker: 'user', select: this.#selector(event, branch) });
      case 'redo': {
        const { step, turn } = n < 8 ? {} : this.#selector(event, branch);
        return send({ ask: 'redo', select: { step, turn: turn === true ? undefined : turn, overwrite: force } });
      }
      case 'keep':
        return send({ ask: 'keep', step: tree.ledger.stuck?.step ?? 'step-1' });
      case 'resend':
        return tree.sent.size > 0 && this.#send(pick([...tree.sent.values()].reverse(), n));
      case 'continue-as-new':
        return tree.continueAsNew();
      case 'close':
        return tree.command({ action: kind, ...(branch && { branch }) });
      case 'open':
        return tree.command({ action: kind });
      case 'cancel-branch':
        return this.#branch(n) && order(tree, { action: 'cancel', branch: this.#branch(n), ...SIGNED });
      case 'undo-branch':
        return this.#branch(n) && order(tree, { action: 'undo', branch: this.#branch(n), force, ...SIGNED });
      default:
        return act(tree, event);
    }
  }

  #use(count, branch) {
    return this.#unused.splice(0, count).map((target) => Object.assign(target, { branch }));
  }

  #branch(n) {
    return pick([...this.#plans, ...this.#places.map(({ id }) => id)], n);
  }

  /** A step or a branch may be outside the place that asks. */
  #selector({ select, n }, branch) {
    const step = `step-${1 + (n % (this.tree.ledger.live?.calls || 1))}`;
    const turns = this.#turns.filter((turn) => turn.branch === branch || n === 0);
    return {
      latest: {},
      'last-turn': { turn: true },
      turn: { turn: pick(turns, n)?.id },
      branch: { step: this.#branch(n) },
      all: { all: true },
      step: { step },
      to: { to: step },
    }[select];
  }

  #send(request) {
    const { tree } = this;
    tree.sent.set(request.digest, request);
    if (!request.replyTo) return tree.ask(request);
    tree.signal(PARENT_SIGNALS.ask, request);
    const answered = tree.until((ledger) => ledger.live && answerForWorkflow(ledger, request.digest));
    return Promise.race([answered, tree.sim.sleep(PATIENCE)]);
  }
}

export async function converseInTree(tree) {
  const { sim, script } = tree;
  const agent = new Agent(tree);
  const answers = [];
  for (const [number, event] of script.requests.entries()) {
    answers.push(agent.take(event, number));
    await (event.waits ? answers.at(-1) : sim.sleep(sim.random.among(THINKING)));
    sim.count(`request: ${event.kind}`);
  }
  await Promise.all(answers);
  // An unfinished nested saga keeps its root from closing by itself. The root's workflow closes it when it ends.
  if (script.requests.some(({ kind }) => kind === 'nested')) await tree.command({ action: 'close' });
}
