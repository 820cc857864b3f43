// The provider's data, and its record of every change. Nothing here knows which engine is asking.
import { SETTLE_WITHIN } from './terms.js';

const FIRST_VALUES = { record: 'original', ticket: null };

export class World {
  commits = [];
  #values = new Map();
  #byKey = new Map();
  /** Writes that were answered 202, and are not applied yet. */
  #queue = new Set();
  /** For each ticket that is or will be hidden, how many more reads can see it. */
  #readsLeft = new Map();
  #ids = 0;

  valueOf({ effect, resource }) {
    if (this.#values.has(resource)) return this.#values.get(resource);
    return effect in FIRST_VALUES ? FIRST_VALUES[effect] : 0;
  }

  read(request) {
    const { resource } = request;
    const hidden = this.isHidden(request);
    if (this.#readsLeft.has(resource)) this.#readsLeft.set(resource, this.#readsLeft.get(resource) - 1);
    const body = this.valueOf(request);
    return hidden || body === null ? { status: 404 } : { status: 200, body };
  }

  find({ key }) {
    return this.#byKey.get(key) ?? null;
  }

  edit({ saga, step, resource }) {
    this.#commit({ saga, step, op: 'edit', effect: 'record', resource }, `edit ${this.commits.length}`);
  }

  /** The caller loses access to a ticket, which goes on existing. */
  hide(request, afterReads) {
    this.#readsLeft.set(request.resource, afterReads);
    this.#commit({ ...request, op: 'hide' }, this.valueOf(request));
  }

  isHidden({ resource }) {
    return this.#readsLeft.get(resource) <= 0;
  }

  /**
   * `seen` is the count that a write of stock read earlier. Without keys, the provider does not guard that gap.
   * With `applyAt`, the write is answered 202 and queued until then.
   */
  write(request, { seen, redelivered, applyAt } = {}) {
    const { kind, effect, op, key, notAfter, declined, expect } = request;
    // Checked in the same tick as the commit, so that `settleWithin` is true however slow any process is.
    if (Date.now() >= notAfter + SETTLE_WITHIN) return { status: 408 };
    if (kind === 'keys') {
      if (this.#byKey.has(key)) return { status: 200, body: this.#byKey.get(key) };
      const queued = [...this.#queue].find((job) => job.request.key === key);
      if (queued) return queued.answer;
    }
    if (declined) return { status: 402 };
    const now = this.valueOf(request);
    if (effect === 'ticket' && op === 'undo' && now === null) return { status: 404 };
    if (kind !== 'neither' && expect !== undefined && expect !== now) return { status: 409 };

    const id = ++this.#ids;
    if (applyAt === undefined) return { status: 200, body: this.#apply(request, seen, { id, redelivered }) };
    const answer = { status: 202, body: { id, value: request.value } };
    this.#queue.add({ request, applyAt, answer, id, acceptedAt: Date.now() });
    return answer;
  }

  /** Called before each request too, so that a slow timer cannot make `settleWithin` false. */
  applyQueued() {
    for (const job of this.#queue) {
      const { request, applyAt, id, acceptedAt } = job;
      if (applyAt > Date.now()) continue;
      this.#queue.delete(job);
      this.#apply(request, undefined, { id, acceptedAt });
    }
  }

  #apply(request, seen, notes) {
    const { kind, effect, op, key } = request;
    const now = this.valueOf(request);
    let value = (effect === 'stock' && kind !== 'keys' ? (seen ?? now) : now) + (op === 'call' ? 1 : -1);
    if (effect === 'record') value = request.value;
    if (effect === 'ticket') value = op === 'call' ? request.value : null;
    this.#commit(request, value, notes);
    const body = { id: notes.id, value };
    if (kind !== 'neither' && !this.#byKey.has(key)) this.#byKey.set(key, body);
    return body;
  }

  #commit({ saga, step, op, effect, resource, label }, value, notes) {
    const replaced = this.valueOf({ effect, resource });
    this.commits.push({ at: Date.now(), saga, step, op, resource, label, replaced, value, ...notes });
    this.#values.set(resource, value);
  }
}
