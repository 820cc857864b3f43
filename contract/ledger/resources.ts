/** Whether two lists share a resource. A resource covers those beneath it: `file:/a` covers `file:/a/b`. */
export function overlap(ours: readonly string[], theirs: readonly string[]): boolean {
  const covers = (outer: string, inner: string): boolean =>
    inner.startsWith(outer) && (inner.length === outer.length || inner[outer.length] === '/' || outer.endsWith('/'));
  return ours.some((one) => theirs.some((other) => covers(one, other) || covers(other, one)));
}
