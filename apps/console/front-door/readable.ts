// A payload for a person to read: with its large values whole, and its secrets masked.
import type { Payload } from '@temporalio/common';
import { unpack } from '../../../client/blobs.js';
import type { Link } from '../../../client/link.js';
import { isStored } from '../../../contract/blobs.js';
import { isObject, type Json } from '../../../contract/common/json.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { plainSecretsIn } from '../../../contract/secrets/names.js';
import { mask, PLACES, scrubAll, scrubberOf, secretsIn } from '../../../contract/secrets/redact.js';
import { credentialsIn } from '../../../platform/environment/credentials.js';

/** How much one payload may grow by. A browser tab cannot show more. */
const WHOLE_BYTES = 4 * 1024 * 1024;
const SNAPSHOT_FIELDS = ['before', 'after', 'found', 'expected'];
/** Our own fields that hold secret values, or hashes against which a short secret could be guessed. */
const ALWAYS_MASKED = ['secrets', 'fingerprint', 'planHash', 'likeness', 'digest'];
const PLACE = new RegExp(`^(${PLACES.join('|')})\\.`);

/** `ledger` is that of the payload's saga, where it is known. */
export async function readable(link: Link, payload: Payload, ledger: Ledger | undefined): Promise<Payload> {
  const given = jsonIn(payload);
  if (given === undefined) return payload;
  // With neither the config nor the ledger, nobody knows which fields of a large value are secret.
  const whole = (link.secrets ?? ledger) ? await withWholeValues(link, given) : given;
  const shown = JSON.stringify(masked(whole, link.secrets ?? [], ledger));
  // Another workflow's payload can hold numbers that JavaScript would round.
  return shown === JSON.stringify(given) ? payload : { ...payload, data: Buffer.from(shown) };
}

function jsonIn({ metadata, data }: Payload): Json | undefined {
  if (!/^json\//.test(Buffer.from(metadata?.encoding ?? []).toString())) return undefined;
  try {
    return JSON.parse(Buffer.from(data ?? []).toString()) as Json;
  } catch {
    return undefined;
  }
}

async function withWholeValues(link: Link, root: Json): Promise<Json> {
  let room = WHOLE_BYTES;
  async function visit(node: Json): Promise<Json> {
    if (isStored(node)) {
      if (node.bytes > room) return node;
      room -= node.bytes;
      return unpack(link, node);
    }
    if (Array.isArray(node)) return Promise.all(node.map(visit));
    if (!isObject(node)) return node;
    const entries = Object.entries(node).map(async ([key, item]) => [key, await visit(item)] as const);
    return Object.fromEntries(await Promise.all(entries));
  }
  return visit(root);
}

/** What a payload says of its own secrets: tools' settings name fields, and steps, work and outcomes list values. */
function declaredIn(root: Json): { names: string[]; values: string[]; changes: Json[] } {
  const found = { names: [] as string[], values: [] as string[], changes: [] as Json[] };
  const texts = (list: unknown): string[] => (Array.isArray(list) ? list.filter((x) => typeof x === 'string') : []);
  function visit(node: unknown): void {
    if (Array.isArray(node) && typeof node[0] === 'string' && /^steps\.\d+\./.test(node[0])) {
      // A change in the journal has its field's name in its path.
      const change = { [node[0].slice(node[0].lastIndexOf('.') + 1)]: (node[1] ?? null) as Json };
      found.changes.push(change);
      return visit(change);
    }
    if (isObject(node) && isObject(node.secrets)) {
      found.names.push(...texts(node.secrets.names));
      found.values.push(...texts(node.secrets.values));
    } else if (isObject(node)) found['idempotency' in node ? 'names' : 'values'].push(...texts(node.secrets));
    if (typeof node === 'object' && node !== null) Object.values(node).forEach(visit);
  }
  visit(root);
  return found;
}

function masked(value: Json, configured: string[], ledger: Ledger | undefined): Json {
  const scrubber = scrubberOf(ledger ?? { steps: [] });
  const scrub = (text: string): string => scrubber.text(text);
  scrubber.add(credentialsIn());
  // The saga has masked its details, and a secret field that is called "name" must not hide its signals.
  if (isObject(value) && isObject(value.definition) && 'signalDefinitions' in value.definition)
    return scrubAll(value, scrub);

  const own = declaredIn(value);
  const declared = [...configured, ...own.names, ...(ledger?.steps ?? []).flatMap(({ terms }) => terms.secrets ?? [])];
  // A payload does not say whose arguments or result it holds, so each name counts everywhere in it.
  const names = [...new Set(declared)].flatMap((name) =>
    name === 'snapshot' ? SNAPSHOT_FIELDS : name.replace(PLACE, ''),
  );
  scrubber.add([...own.values, ...secretsIn([value, own.changes], names, 'snapshot'), ...plainSecretsIn(value)]);
  // The worker has taken its own credentials out of the ledger's goal, and this process may not know them.
  const isPlan = ledger?.goal !== undefined && isObject(value) && typeof value.goal === 'string';
  const shown = isPlan ? { ...value, goal: ledger.goal ?? '' } : value;
  return mask(shown, scrubber.isEmpty && names.length === 0 ? [] : [...names, ...ALWAYS_MASKED], 'snapshot', scrub);
}
