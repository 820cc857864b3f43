// Encrypts what goes to Temporal: payloads, memos, summaries, and the messages and stacks of failures.
import { fileURLToPath } from 'node:url';
import type { Client } from '@temporalio/client';
import type { DataConverter, Payload, PayloadCodec } from '@temporalio/common';
import { isSealed, joined, seal, unseal } from './cipher.js';
import { TakebackError } from '../../contract/errors.js';
import { readKeys } from './keys.js';
import { type Keys } from '../../contract/secrets/keys.js';
import { SAGA_WORKFLOWS } from '../../contract/protocol/names.js';

export const FAILURE_CONVERTER = fileURLToPath(new URL('failures.cjs', import.meta.url));

const ENCODING = 'binary/encrypted';
const KEYS = Symbol.for('takeback.keys');

const bytesOf = (data: Uint8Array | null | undefined): Buffer =>
  data ? Buffer.from(data.buffer, data.byteOffset, data.byteLength) : Buffer.alloc(0);

const isOurs = ({ metadata, data }: Payload): boolean =>
  bytesOf(metadata?.encoding).toString() === ENCODING && isSealed(bytesOf(data));

/** What is encrypted: a line of JSON with the payload's metadata, then its data. */
function flatten({ metadata, data }: Payload): Buffer[] {
  const fields = Object.entries(metadata ?? {}).map(([name, value]) => [name, bytesOf(value).toString('latin1')]);
  return [Buffer.from(`${JSON.stringify(Object.fromEntries(fields))}\n`), bytesOf(data)];
}

function unflatten(bytes: Buffer): Payload {
  const end = bytes.indexOf('\n');
  const fields = Object.entries(JSON.parse(bytes.toString('utf8', 0, end)) as Record<string, string>);
  const metadata = Object.fromEntries(fields.map(([name, value]) => [name, Buffer.from(value, 'latin1')]));
  return { metadata, data: bytes.subarray(end + 1) };
}

const METADATA_STARTS = SAGA_WORKFLOWS.map((type) => `{"definition":{"type":"${type}","queryDefinitions":[`);
const DETAILS =
  'This saga is encrypted. Read it with `takeback show` or in the console before you decide.\n\n' +
  'Its signals work from here, and take the data `{"by": "NAME", "reason": "TEXT"}`.';

/** The Temporal UI has no key, and asks a saga which signals it takes. It is told their names, and nothing else. */
function signalNames(payload: Payload): Payload | undefined {
  const start = bytesOf(payload.data).toString('latin1', 0, 80);
  if (!METADATA_STARTS.some((each) => start.startsWith(each))) return undefined;
  const { definition } = JSON.parse(bytesOf(payload.data).toString()) as {
    definition: { type: string; signalDefinitions?: { name: string }[] };
  };
  const signalDefinitions = definition.signalDefinitions?.map(({ name }) => ({ name }));
  const shown = { definition: { type: definition.type, signalDefinitions }, currentDetails: DETAILS };
  return { ...payload, data: Buffer.from(JSON.stringify(shown)) };
}

/** Finds the keys of a project whose config has not been loaded. */
export type LateKeys = () => Promise<Keys | undefined>;

/** A payload that is not encrypted is read as it is: a signal from the Temporal UI, or a saga from before there were keys. */
class Codec implements PayloadCodec {
  #keys: Keys | undefined;
  readonly #late: LateKeys | undefined;
  #asked: Promise<void> | undefined;

  constructor(keys: Keys | undefined, late?: LateKeys) {
    this.#keys = keys;
    this.#late = late;
  }

  get [KEYS](): Keys | undefined {
    return this.#keys;
  }

  async encode(payloads: Payload[]): Promise<Payload[]> {
    const keys = this.#keys;
    if (!keys) return payloads;
    const metadata = { encoding: Buffer.from(ENCODING), 'encryption-key-id': Buffer.from(keys[0].id) };
    return Promise.all(
      payloads.map(
        async (payload) => signalNames(payload) ?? { metadata, data: await joined(seal(flatten(payload), keys)) },
      ),
    );
  }

  async decode(payloads: Payload[]): Promise<Payload[]> {
    if (!payloads.some(isOurs)) return payloads;
    const open = async (payload: Payload): Promise<Payload> =>
      isOurs(payload) ? unflatten(await joined(unseal([bytesOf(payload.data)], this.#keys))) : payload;
    try {
      return await Promise.all(payloads.map(open));
    } catch (error) {
      if (!this.#late || !(error instanceof TakebackError) || error.code !== 'no-key') throw error;
      await (this.#asked ??= this.#late().then((keys) => void (this.#keys = keys ?? this.#keys)));
      return Promise.all(payloads.map(open));
    }
  }
}

let anyKeys = false;

/** Whether any client of this process has been given keys. */
export const encryptsHere = (): boolean => anyKeys;

/** With no keys it encrypts nothing, and says which key is missing when it meets encrypted data. */
export function converterFor(keys: Keys | undefined, late?: LateKeys): DataConverter {
  anyKeys ||= keys !== undefined;
  return { payloadCodecs: [new Codec(keys, late)], ...(keys && { failureConverterPath: FAILURE_CONVERTER }) };
}

/** The `dataConverter` for a Temporal `Client` of your own. The default keys are those of `TAKEBACK_ENCRYPTION_KEYS`. */
export function dataConverter(encryptionKeys?: string): DataConverter {
  return converterFor(readKeys(encryptionKeys));
}

/** The keys that a client encrypts with, if it does. */
export function keysOf({ options }: Client): Keys | undefined {
  const held = options.loadedDataConverter.payloadCodecs.map((codec) => Reflect.get(codec, KEYS) as Keys | undefined);
  return held.find(Boolean);
}
