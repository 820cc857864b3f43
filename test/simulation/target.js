// One step's provider. Its methods are those of a plain provider, and the classes in shapes/ replace them.
import { Unavailable } from '../../dist/contract/errors.js';

export const ORIGINAL = 'original';

/** What the world knows of one step. Its tool has the same name, unless it is a redo or counts towards a total. */
export class Target {
  /** Whether its call has been applied, and its undo has not. */
  stands = false;
  /** Set when an earlier step's request, which had no `settleWithin` to wait out, has landed over its write. */
  overrun = false;
  /** Its call wrote the value that the cell already had, so no snapshot can show it. */
  changedNothing = false;
  /** Someone else has written the value that its call found, or the value that its call wrote. */
  othersWroteBefore = false;
  othersWroteValue = false;
  /** Its undo took effect, and another saga then wrote the value that its call had left. */
  rewrittenAfterUndo = false;
  changedWhileQueued = false;
  /** Its last undo does nothing. Before the saga had given up on it, a stray request wrote the state that it was to restore. */
  hadFalseUndo = false;
  revertedDuringReads = false;
  byHand = false;
  /** The ledger rests on a person's word about it, which is false. */
  misreported = false;
  /** What an approver has put in place of its arguments. */
  editedArgs;
  calls = 0;
  undos = 0;
  preview = 0;
  results = new Map();
  /** When the provider forgets each key. */
  keys = new Map();
  /** What each attempt has read, by the arguments object that all of its hooks get. */
  reads = new Map();
  /** The states that were read just after another worker's activity had made its call. */
  readSoonAfter = new Set();
  /** The `notAfter` of each attempt that no worker has finished, by the time that it was scheduled. */
  attemptsAlive = new Map();

  constructor(spec, name, saga) {
    const undoable = spec.reversibility === 'compensable' || spec.reversibility === 'staged';
    const cell = undoable ? spec.cell : undefined;
    this.spec = spec;
    this.name = name;
    this.tool = name;
    this.saga = saga;
    /** While it is set, the tool's undo guard objects. */
    this.shipped = spec.shipped;
    this.undoable = undoable;
    this.writes = spec.reversibility !== 'read';
    this.cell = cell;
    this.value = cell ? (spec.deletes ? ORIGINAL : name) : 1;
    this.snapshot = cell ? 'plain' : this.writes ? spec.snapshot : undefined;
    const other = spec.locks ? 'account' : spec.own ? name : undefined;
    this.resource = cell ? `file:cells${spec.wide ? '' : `/${cell}`}` : other;
    this.faults = { run: [...spec.callFaults], undo: [...spec.undoFaults], read: [...spec.readFaults] };
  }

  get world() {
    return this.saga.sim.world;
  }

  /** What its call returns. */
  get receipt() {
    return { id: `${this.name}-receipt` };
  }

  /** What a snapshot reads, if it has no cell. */
  get state() {
    return Number(this.stands);
  }

  /** Whether no part of its effect is missing. */
  get isWhole() {
    return true;
  }

  /** Turns a plain tool into the tool of this kind of provider. */
  shape(tool) {
    return tool;
  }

  lookup({ key }) {
    const result = this.results.get(key);
    return result ? { result, after: this.spec.wrote ? this.value : undefined } : null;
  }

  verifyUndo() {
    if (this.world.hasQueued(this)) throw new Unavailable('pending');
    return !this.stands;
  }

  /** A request is about to leave. */
  sending() {}

  /** The error for a request that has landed, if the provider will not take it. */
  objection() {}

  /** The provider has taken a request. This may make it `hollow`, or set how long it `takes`. */
  take() {}

  /** How often this request's effect has happened already. */
  timesDone({ kind }) {
    return kind === 'run' ? this.calls : this.undos;
  }

  /** It has begun a request that takes time. */
  began() {}

  applied({ kind }) {
    this.stands = kind === 'run';
  }

  answer({ kind }, context) {
    // A repeat of a call that is still queued gets the same answer.
    if (kind === 'run' && this.world.hasQueued(this)) context.record({ status: 202 });
    return this.receipt;
  }

  /** Whether a request that lands now is later than anything that its tool has told the engine to wait for. */
  isStray({ at, deadline }) {
    return this.spec.settleWithin === undefined && at > deadline;
  }

  /** A person has had the provider drop its requests of this kind, or of both. */
  recalled() {}

  undoneByHand() {
    this.stands = false;
    this.byHand = true;
    // If the saga is never told, a snapshot shows it a call that did not happen.
    if (!this.spec.lookup) this.calls = 0;
  }

  /** Whether all that its call, or its undo, has done is what the ledger already holds as `part`. */
  hasDoneNoMore(on) {
    return on === 'undo' ? this.undos === 0 && this.stands : this.calls === 0;
  }

  /** What its call, or its undo, has done, if that stopped halfway. */
  partDone() {}
}
