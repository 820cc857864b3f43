// The provider's data, and its record of every change. Nothing here knows which engine is asking.
import { SETTLE_WITHIN } from './terms.js';

export class World {
  commits = [];
  #values = new Map();
  #byKey = new Map();

  read({ effect, resource }) {
    return this.#values.get(resource) ?? (effect === 'record' ? 'original' : 0);
  }

  find({ key }) {
    return this.#byKey.get(key) ?? null;
  }

  edit({ saga, step, resource }) {
    this.#commit({ saga, step, op: 'edit', effect: 'record', resource }, `edit ${this.commits.length}`);
  }

  /** `seen` is the count that a write of stock read earlier. Without keys, the provider does not guard that gap. */
  write(request, { seen, redelivered } = {}) {
    const { kind, effect, op, key, notAfter, declined, expect } = request;
    // Checked in the same tick as the commit, so that `settleWithin` is true however slow any process is.
    if (Date.now() >= notAfter + SETTLE_WITHIN) return { status: 408 };
    if (kind === 'keys' && this.#byKey.has(key)) return { status: 200, body: this.#byKey.get(key) };
    if (declined) return { status: 402 };
    const now = this.read(request);
    if (kind !== 'neither' && expect !== undefined && expect !== now) return { status: 409 };

    const base = effect === 'stock' && kind !== 'keys' ? (seen ?? now) : now;
    const value = effect === 'record' ? request.value : base + (op === 'call' ? 1 : -1);
    const body = { id: this.#commit(request, value, redelivered), value };
    if (kind !== 'neither' && !this.#byKey.has(key)) this.#byKey.set(key, body);
    return { status: 200, body };
  }

  #commit({ saga, step, op, effect, resource }, value, redelivered) {
    const id = this.commits.length + 1;
    const replaced = this.read({ effect, resource });
    this.commits.push({ id, at: Date.now(), saga, step, op, resource, replaced, value, redelivered });
    this.#values.set(resource, value);
    return id;
  }
}
