// A server may name a tool anything. In the ledger it needs a valid name that no other tool has.
import { groupBy } from '../../contract/common/group-by.js';
import { shortHash } from '../../contract/common/hash.js';
import { LIMITS } from '../../contract/limits.js';

/** Model providers write dots as underscores, so names that differ only in that are one name. */
const flat = (name: string): string => name.replaceAll('.', '_');

/**
 * The name in the ledger for each of `wanted`, which maps the server's name to the one asked for. Where several would
 * get the same, one that needed no change keeps it. The others get a hash, so the order of the list does not matter.
 */
export function ledgerNames(wanted: Map<string, string>, prefix = '', taken: string[] = []): Map<string, string> {
  const plain = (name: string): string => [prefix, name.replace(/^\W|[^\w.-]/g, '_')].filter(Boolean).join('.');
  const used = new Set(taken.map(flat));
  const sameName = groupBy([...wanted.values()], (name) => flat(plain(name)));

  return new Map(
    [...wanted].map(([source, name]) => {
      const full = plain(name);
      const others = sameName.get(flat(full)) ?? [];
      const wins =
        others.length === 1 || (/^\w[\w-]*$/.test(name) && others.filter((each) => each === name).length === 1);
      const keeps = wins && !used.has(flat(full)) && full.length <= LIMITS.nameLength;
      return [source, keeps ? full : `${full.slice(0, 55)}_${shortHash(`${prefix} ${source}`).slice(0, 8)}`];
    }),
  );
}
