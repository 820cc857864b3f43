// Finds the text and bytes that a JSON snapshot holds, so that each is compared as what it is.
import { createHash } from 'node:crypto';
import type { BlobRef } from '../../contract/blobs.js';
import { isObject, type Json } from '../../contract/common/json.js';
import type { StatePart, Version } from '../../contract/ledger/comparison.js';
import { formatBytes } from '../../contract/limits.js';
import { REDACTED } from '../../contract/secrets/scrub.js';
import { base64In, isBlobRef } from '../../contract/wording/states.js';

export interface BlobReader {
  readBlob: (ref: BlobRef) => Promise<Buffer>;
  openBlob?: (ref: BlobRef) => AsyncIterable<Buffer>;
}

type Sides = (Json | undefined)[];

function inMemory(bytes: Buffer): Version {
  const content = { $blob: createHash('sha256').update(bytes).digest('hex'), bytes: bytes.length };
  return { kind: 'bytes', content, read: () => Promise.resolve(bytes) };
}

/** The bytes in `{ base64 }`, in a Buffer as JSON, or in a long base64 string. */
function bytesIn(value: Json | undefined): Buffer | undefined {
  if (isObject(value) && value.type === 'Buffer' && Array.isArray(value.data))
    return Buffer.from(value.data as number[]);
  const encoded = base64In(value);
  return encoded === undefined ? undefined : Buffer.from(encoded, 'base64');
}

const isContent = (value: Json | undefined): boolean =>
  isBlobRef(value) || bytesIn(value) !== undefined || (typeof value === 'string' && value.includes('\n'));

/** For content that stays inside JSON, because the versions have no field in common at which to compare it. */
export function withoutBytes(_key: string, value: Json): Json {
  const version = isBlobRef(value) ? { content: value } : bytesIn(value) && inMemory(bytesIn(value) as Buffer);
  if (!version || !('content' in version)) return value;
  return `(${formatBytes(version.content.bytes)} of content, SHA-256 ${version.content.$blob.slice(0, 8)})`;
}

/** The part without the content that its JSON holds, and then one part for each piece of content. */
export function splitContent(
  part: StatePart,
  mask: (value: Json, at?: string[]) => Json,
  { readBlob, openBlob }: BlobReader,
): StatePart[] {
  const versions = [part.before, part.left, part.now];
  const raw = versions.map((each) => (each.kind === 'json' ? each.value : undefined));
  const found: StatePart[] = [];

  function partAt(path: string[], values: Sides): StatePart {
    // A whole snapshot may be a short base64 string. Inside JSON, that is more likely an id.
    const isEncoded = values.some((each) => typeof each === 'string' && base64In(each, path.length === 0));
    const [before, left, now] = values.map((value, side): Version => {
      if (versions[side]?.kind === 'unknown') return { kind: 'unknown' };
      if (value === undefined || value === null) return { kind: 'absent' };
      if (isBlobRef(value))
        return {
          kind: 'bytes',
          content: value,
          read: () => readBlob(value),
          open: openBlob && (() => openBlob(value)),
        };
      if (typeof value !== 'string') return inMemory(bytesIn(value) as Buffer);
      const decoded = Buffer.from(value, 'base64');
      const isBase64 = isEncoded && decoded.toString('base64') === value.replaceAll('\n', '');
      return inMemory(isBase64 ? decoded : Buffer.from(value));
    }) as [Version, Version, Version];
    return { name: path.length > 0 ? `${part.name}: ${path.join('.')}` : part.name, before, left, now };
  }

  function visit(path: string[], values: Sides, masked: Sides): Sides {
    const present = values.filter((each) => each !== undefined && each !== null);
    if (present.length === 0 || masked.includes(REDACTED)) return values;
    const isWhole = path.length === 0;
    if (present.every((each) => typeof each === 'string' || isContent(each)) && (isWhole || present.some(isContent))) {
      found.push(partAt(path, values));
      return values.map(() => undefined);
    }
    // Lists of different lengths have no items that are known to match.
    const length = Array.isArray(present[0]) ? present[0].length : undefined;
    const isAlike = (each: Json): boolean =>
      Array.isArray(each) ? each.length === length : isObject(each) && length === undefined && !isContent(each);
    if (!present.every(isAlike)) return values;
    const fieldOf = (value: Json | undefined, key: string): Json | undefined =>
      typeof value === 'object' && value && Object.hasOwn(value, key)
        ? (value as Record<string, Json>)[key]
        : undefined;
    const rests = values.map((): [string, Json][] => []);
    for (const key of new Set(present.flatMap((each) => Object.keys(each)))) {
      const [inner, shown] = [values, masked].map((sides) => sides.map((each) => fieldOf(each, key))) as [Sides, Sides];
      // A key that holds a secret has another name in the masked copy.
      const isHidden = inner.some((each, side) => each !== undefined && shown[side] === undefined);
      for (const [side, rest] of (isHidden ? inner : visit([...path, key], inner, shown)).entries())
        if (rest !== undefined) rests[side]?.push([key, rest]);
    }
    return values.map((value, side) => {
      const entries = rests[side] ?? [];
      return value && (length === undefined ? Object.fromEntries(entries) : entries.map(([, item]) => item));
    });
  }

  const rest = visit(
    [],
    raw,
    raw.map((value) => value && mask(value, part.at)),
  );
  if (found.length === 0) return [part];
  if (rest.every((each) => each === undefined)) return found;
  const [before, left, now] = versions.map((version, side): Version => {
    return version.kind === 'json' ? { kind: 'json', value: rest[side] ?? null } : version;
  }) as [Version, Version, Version];
  return [{ ...part, before, left, now }, ...found];
}
