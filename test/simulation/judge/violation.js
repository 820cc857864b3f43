export class Violation extends Error {
  constructor(invariant, detail) {
    super(`${invariant}: ${detail}`);
    this.invariant = invariant;
  }
}

/** `detail` may be a function, where making the text costs time. */
export function hold(invariant, condition, detail) {
  if (!condition) throw new Violation(invariant, typeof detail === 'function' ? detail() : detail);
}
