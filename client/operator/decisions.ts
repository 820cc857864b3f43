// What an operator reads and decides, one saga at a time.
import { withoutCredentials } from '../../platform/environment/credentials.js';
import { TakebackError } from '../../contract/errors.js';
import type { Json } from '../../contract/common/json.js';
import type { Ledger, Resolution, SagaSummary, Time } from '../../contract/ledger/ledger.js';
import { belongsTo, isSetAside } from '../../contract/ledger/origin.js';
import type { Command } from '../../contract/protocol/messages.js';
import { excerpt } from '../../contract/common/text.js';
import { parkedBranch, previewUnwind, undoDryRun, type UndoPreview } from '../../workflows/machine/index.js';
import { ledgerOfBranch, resolveId } from '../branches.js';
import { dryRun, send, type Signer } from '../command.js';
import { listSagas } from '../list.js';
import { ledgerNow, wholeLedger } from '../read.js';
import { allStuck } from '../saga-state.js';
import { linkOf, type Takeback } from '../takeback.js';

export type { UndoPreview };

export interface Signed {
  /** Who decides. With a credential it is the credential's name, and can be left out. */
  by?: string;
  reason?: string;
}

interface UndoScope {
  /** The earliest step to undo. */
  to?: string;
  /** In a conversation: only the steps of this turn, such as `turn-3`. */
  turn?: string;
  /** Writes over conflicts, and tries past undo windows. On a saga stuck on an undo, it covers that undo alone. */
  force?: boolean;
}

interface StuckUndo {
  step?: string;
  /** From `compare`. With `force` and `step`, the undo overwrites that state and no other. */
  seen?: string;
}

interface AgentWindow {
  /** @internal The window of the `undoAgent` that this undo is a part of. It is only recorded. */
  since?: Time;
  /** @internal */
  until?: Time;
  /** @internal See the `undo` command. */
  agent?: string;
}

/** Each decision resolves to the ledger that holds it, or throws `refused` with the reason. */
export interface Decisions {
  /** The sagas that wait at a gate, the nearest deadline first. With `limit`, the most recently started ones. */
  inbox(filter?: { agent?: string; limit?: number }): Promise<SagaSummary[]>;
  /** The sagas that are stuck, the oldest first. With `limit`, the most recently started ones. */
  stuck(filter?: { agent?: string; limit?: number }): Promise<SagaSummary[]>;
  /**
   * With `args`, the call runs with these in place of all its arguments. A secret that is left as `[redacted]` keeps its value.
   * If they are refused, the gate stays open. If they need more approval, a new gate opens.
   */
  approve(id: string, decision: Signed & { gate: string; args?: Json }): Promise<Ledger>;
  reject(id: string, decision: Signed & { gate: string }): Promise<Ledger>;
  cancel(id: string, decision?: Signed): Promise<Ledger>;
  /** Starts no more calls until `resume`. A call on its way is settled first, and undos go on. */
  pause(id: string, decision?: Signed): Promise<Ledger>;
  resume(id: string, decision?: Signed): Promise<Ledger>;
  /** With `step`, it counts only if the saga is stuck on that step. */
  retry(id: string, decision?: Signed & { step?: string }): Promise<Ledger>;
  /**
   * Tells the ledger what you found out or did by hand. To correct an earlier `resolve`, also after the saga has ended, give
   * its `step`, and what it said as `corrects`.
   */
  resolve(
    id: string,
    decision: Signed & { as: Resolution; reason: string; result?: Json; step?: string; corrects?: Resolution },
  ): Promise<Ledger>;
  /** Undoes a saga that is running, stuck, finished or abandoned. However often it is asked for, each undo happens once. With `step`, it counts only if the saga is stuck on that step. */
  undo(id: string, decision?: Signed & UndoScope & AgentWindow & StuckUndo): Promise<Ledger>;
  /** What `undo` would do. It changes nothing, and needs no worker. */
  previewUndo(id: string, scope?: UndoScope): Promise<UndoPreview>;
}

/** A live saga that has not been stopped takes an operator's undo as it would take its agent's. */
export function previewLiveUndo(
  whole: Ledger,
  { branch, to, turn, step }: Omit<UndoScope, 'force'> & { branch?: string; step?: string },
  now: number,
): UndoPreview {
  const stuck = allStuck(ledgerOfBranch(whole, branch)).find((each) =>
    step === undefined ? !isSetAside(whole, each.step) : each.step === step,
  );
  const parked = (to ?? turn) === undefined ? parkedBranch(whole, stuck) : undefined;
  const select = turn !== undefined ? { turn } : to === undefined ? { all: true } : { to };
  const { undone, kept, message } = undoDryRun(whole, select, now, { branch: parked?.id ?? branch, asker: 'operator' });
  return { undo: undone.map(({ step, tool, summary }) => ({ step, tool, summary })), kept, message };
}

export function decisions(takeback: Takeback, signer: Signer | undefined): Decisions {
  const link = linkOf(takeback);
  async function decide(id: string, command: Command): Promise<Ledger> {
    const { by = signer?.name } = command;
    if (signer && by !== signer.name)
      throw new TakebackError('usage', `The credential is ${signer.name}'s, so it cannot sign for ${excerpt(by)}.`);
    return send(link, id, { ...command, by, reason: withoutCredentials(command.reason) }, signer);
  }
  const by = (order: (saga: SagaSummary) => string | undefined) => (a: SagaSummary, b: SagaSummary) =>
    (order(a) ?? '').localeCompare(order(b) ?? '');
  /** The saga or the child whose turn it is. */
  async function ownerOf(id: string, { turn, to }: UndoScope): Promise<string> {
    if (turn === undefined) return id;
    if (to !== undefined) throw new TakebackError('usage', 'Give `turn` or `to`, not both. Nothing was undone.');
    const found = (await ledgerNow(link, id)).live?.turns?.find((each) => each.id === turn);
    if (found) return found.branch ?? id;
    throw new TakebackError('not-found', `Saga ${id} has no turn ${excerpt(turn)}. \`takeback show\` lists its turns.`);
  }

  return {
    async inbox({ agent, limit = Infinity } = {}) {
      const forOperators = (saga: SagaSummary): SagaSummary['gates'] =>
        saga.gates.filter((gate) => gate.kind !== 'confirm' && belongsTo(saga, gate, agent));
      // A live saga can be stuck on one call while another waits at a gate.
      const lists = (['awaiting-approval', 'stuck'] as const).map((status) =>
        listSagas(link, { status, agent, limit }, (saga) => forOperators(saga).length > 0),
      );
      const sagas = new Map(
        (await Promise.all(lists)).flat().map((saga) => [saga.id, { ...saga, gates: forOperators(saga) }]),
      );
      return [...sagas.values()].sort(by((saga) => saga.gates[0]?.deadline)).slice(0, limit);
    },
    async stuck({ agent, limit = Infinity } = {}) {
      const own = (saga: SagaSummary): SagaSummary => {
        if (agent === undefined || saga.agent === agent) return saga;
        const all = [saga.stuck ?? [], saga.alsoStuck ?? []].flat();
        const [stuck, ...others] = all.filter((each) => belongsTo(saga, each, agent));
        return { ...saga, stuck, alsoStuck: others.length > 0 ? others : undefined };
      };
      const isOwn = (saga: SagaSummary): boolean => own(saga) === saga || own(saga).stuck !== undefined;
      const sagas = await listSagas(link, { status: 'stuck', agent, limit }, isOwn);
      return sagas.map(own).sort(by((saga) => saga.stuck?.since));
    },
    approve: (id, decision) => decide(id, { ...decision, action: 'approve' }),
    reject: (id, decision) => decide(id, { ...decision, action: 'reject' }),
    cancel: (id, decision) => decide(id, { ...decision, action: 'cancel' }),
    pause: (id, decision) => decide(id, { ...decision, action: 'pause' }),
    resume: (id, decision) => decide(id, { ...decision, action: 'resume' }),
    retry: (id, decision) => decide(id, { ...decision, action: 'retry' }),
    resolve: (id, decision) => decide(id, { ...decision, action: 'resolve' }),
    undo: async (id, decision = {}) => decide(await ownerOf(id, decision), { ...decision, action: 'undo' }),
    async previewUndo(id, { to, turn, force } = {}) {
      const { root, branch } = await resolveId(link, await ownerOf(id, { turn, to }));
      const ledger = await wholeLedger(link, root);
      const now = link.backend.now();
      const decided = dryRun(ledger, { action: 'undo', by: 'a dry run', to, turn, force, branch }, now);
      if (decided.stop) return previewUnwind(decided, now);
      return previewLiveUndo(ledger, { branch, to, turn }, now);
    },
  };
}
