// The provider's data, and its record of every change. Each step has a resource of its own.
import { READ_LAG } from './terms.js';

const sameStep = (a, b) => a.saga === b.saga && a.step === b.step;

export class World {
  commits = [];

  of(request) {
    return this.commits.filter((commit) => sameStep(commit, request));
  }

  /** The record that `upsert` writes. */
  valueOf(request) {
    return this.of(request).at(-1)?.value ?? 'original';
  }

  /** Whether the step's effect is there, whoever made it. */
  stands(request) {
    return ['call', 'other'].includes(this.of(request).at(-1)?.op);
  }

  /** What all writes under this key have done, or null. A write of `slowRead` shows late, unless `now` is set. */
  find({ key, tool }, { now = false } = {}) {
    const shownBy = tool === 'slowRead' && !now ? Date.now() - READ_LAG : Infinity;
    const own = this.commits.filter((commit) => commit.key === key && commit.at <= shownBy);
    return own.length === 0 ? null : { id: own[0].id, rows: own.map(({ row }) => row) };
  }

  /** A write that is not a batch has one row. Nothing here stops a row from being written or removed twice. */
  commit(request, rows = request.rows ?? [1]) {
    const { saga, step, op, key, value } = request;
    for (const row of rows) {
      const replaced = value && this.valueOf(request);
      this.commits.push({ id: this.commits.length + 1, at: Date.now(), saga, step, op, key, row, value, replaced });
    }
    return this.find(request, { now: true });
  }
}
