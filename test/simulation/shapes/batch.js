// A provider whose call adds three rows, one request at a time, and can stop between two of them. So can its undo.
import { z } from 'zod';
import { Unavailable } from '../../../dist/contract/errors.js';
import { Target } from '../target.js';

const ALL = [1, 2, 3];
export const ROWS = z.object({ id: z.string(), rows: z.array(z.number()) });

export class Batch extends Target {
  /** The rows that are there. */
  rows = new Set();
  /** The provider's record of the rows that its calls have added, and that its undos have removed. */
  record = { run: new Set(), undo: new Set() };
  /** A person has removed rows. If the saga is never told, it cannot know that they are missing. */
  tampered = false;
  #halts = { run: [...this.spec.halts.run], undo: [...this.spec.halts.undo] };
  /** The latest request that it took under each key. */
  #taken = new Map();

  #result(rows) {
    return { ...super.receipt, rows: ALL.filter((row) => rows.has(row)) };
  }

  get receipt() {
    return this.#result(this.rows);
  }

  get state() {
    return this.rows.size;
  }

  get isWhole() {
    return this.rows.size === ALL.length;
  }

  shape(tool) {
    return { ...tool, output: ROWS, resumable: this.spec.resumable };
  }

  /** An undo removes the rows that its result names. With no result it tries them all. */
  sending(request, { result, done }) {
    const rows = (request.kind === 'undo' && result?.rows) || ALL;
    request.rows = rows.filter((row) => !(this.spec.resumable && done?.rows.includes(row)));
  }

  take(request) {
    const { sim } = this.saga;
    const halt = this.#halts[request.kind].shift();
    request.halts = halt < request.rows.length;
    if (request.halts) {
      request.rows = request.rows.slice(0, halt);
      sim.fault(`${request.kind === 'run' ? 'call' : 'undo'} stops halfway`, this.name);
    }
    request.ended = new Promise((resolve) => (request.end = resolve));
    if (request.rows.length > 1) request.takes = Math.max(Math.min(this.spec.pause, request.landsBy - sim.now - 1), 0);
    if (request.takes > 1500) sim.fault('slow batch', this.name);
    this.#taken.set(request.providerKey, request);
  }

  began(request) {
    if (request.rows.length < 2) return;
    this.#write(request.kind, request.rows.slice(0, 1));
    request.rows = request.rows.slice(1);
  }

  timesDone({ kind, rows }) {
    return this.tampered ? 0 : rows.filter((row) => this.record[kind].has(row)).length;
  }

  applied({ kind, rows, end }) {
    this.#write(kind, rows);
    end();
  }

  #write(kind, rows) {
    for (const row of rows) {
      if (kind === 'run') {
        this.rows.add(row);
        this.record.run.add(row);
        this.record.undo.delete(row);
      } else if (this.rows.delete(row)) this.record.undo.add(row);
    }
    this.stands = this.rows.size > 0;
    this.saga.sim.note?.(`${this.name} has the rows [${[...this.rows]}]`);
  }

  /** A repeat under a key gets the answer of the first request. */
  async answer(request) {
    const { ended, halts } = request.ended ? request : this.#taken.get(request.providerKey);
    await ended;
    if (halts) throw new Error('the batch broke off');
    return this.#result(new Set(ALL));
  }

  lookup() {
    const result = this.#result(this.record.run);
    if (result.rows.length === 0) return null;
    const after = this.spec.snapshot && result.rows.length;
    return result.rows.length === ALL.length ? { result, after } : { partly: result, after };
  }

  verifyUndo() {
    if (this.world.mayYet('run', this) && this.world.hasQueued(this)) throw new Unavailable('pending');
    if (!this.stands) return true;
    const partly = this.partDone('undo');
    if (partly && !this.spec.resumable) throw new Unavailable('pending');
    return partly ? { partly, after: this.spec.snapshot && this.state } : false;
  }

  /** A job that is dropped before its first row has done nothing. */
  recalled() {
    if (this.record.run.size === 0 && !this.world.mayYet('run', this)) this.calls = 0;
  }

  undoneByHand() {
    super.undoneByHand();
    this.rows.clear();
    this.tampered = true;
    if (!this.spec.lookup) this.record.run.clear();
  }

  hasDoneNoMore(on) {
    const [track, record] = on === 'undo' ? [this.step.undo, this.record.undo] : [this.step, this.record.run];
    const known = track?.part?.result.rows ?? [];
    return record.size === known.length && known.every((row) => record.has(row)) && (on !== 'undo' || this.stands);
  }

  partDone(on) {
    if (!this.stands) return undefined;
    if (on === 'undo') return this.record.undo.size > 0 ? this.#result(this.record.undo) : undefined;
    return this.isWhole ? undefined : this.receipt;
  }
}
