// Encrypts what goes to Temporal: payloads, memos, summaries, and the messages and stacks of failures.
import { fileURLToPath } from 'node:url';
import type { Client } from '@temporalio/client';
import type { DataConverter, Payload, PayloadCodec, SerializationContext } from '@temporalio/common';
import { bytesOf, decrypt, encrypt, isEncrypted, type Place, placeOf } from './envelope.js';
import type { ProjectKey } from '../project/key.js';
import { TakebackError } from '../../contract/errors.js';
import { readKeys } from './keys.js';
import { type Keys } from '../../contract/secrets/keys.js';
import { SAGA_WORKFLOWS } from '../../contract/protocol/names.js';
import { PLAIN_MARK } from '../../contract/protocol/other-workers.js';

export const FAILURE_CONVERTER = fileURLToPath(new URL('failures.cjs', import.meta.url));

/** A config may import another copy of takeback than the one that runs it. */
const KEYRING = Symbol.for('takeback.keyring');

const METADATA_STARTS = SAGA_WORKFLOWS.map((type) => `{"definition":{"type":"${type}","queryDefinitions":[`);
const DETAILS =
  'This saga is encrypted. Read it with `takeback show`, or in the Temporal UI at the address that `takeback dev` or `takeback console` prints.';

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

export function encodeAll(payloads: Payload[], keys: Keys, place: () => Place | undefined): Payload[] {
  return payloads.map((payload) => {
    // The arguments of another worker's activity. Only workflow code can set a payload's metadata.
    if (payload.metadata?.[PLAIN_MARK]) return payload;
    const [whole, names] = [encrypt(payload, keys, place()), signalNames(payload)];
    // The front door opens the whole answer, for the Temporal UI that it serves.
    return names ? { ...names, metadata: { ...names.metadata, 'takeback-whole': bytesOf(whole.data) } } : whole;
  });
}

interface Keyring {
  configured: Keys | undefined;
  project: ProjectKey | undefined;
}

/** The user's own keys come first, so they are the ones that write. */
function allKeys({ configured, project }: Keyring): Keys | undefined {
  if (!project) return configured;
  return configured ? [...configured, project.key] : [project.key];
}

/** A payload that is not encrypted is read as it is: a signal from the Temporal UI, or a saga from before there were keys. */
class Codec implements PayloadCodec {
  readonly #keyring: Keyring;
  readonly #late: LateKeys | undefined;
  #asked: Promise<void> | undefined;

  constructor(keyring: Keyring, late?: LateKeys) {
    this.#keyring = keyring;
    this.#late = late;
  }

  get [KEYRING](): Keyring {
    return this.#keyring;
  }

  encode(payloads: Payload[], context?: SerializationContext): Promise<Payload[]> {
    const keys = allKeys(this.#keyring);
    const place = (): Place | undefined => this.#keyring.project && placeOf(context, true);
    return Promise.resolve(keys ? encodeAll(payloads, keys, place) : payloads);
  }

  async decode(payloads: Payload[]): Promise<Payload[]> {
    if (!payloads.some(isEncrypted)) return payloads;
    const keyring = this.#keyring;
    const open = (payload: Payload): Payload => decrypt(payload, allKeys(keyring)).payload;
    try {
      return payloads.map(open);
    } catch (error) {
      if (!this.#late || !(error instanceof TakebackError) || error.code !== 'no-key') throw error;
      await (this.#asked ??= this.#late().then((keys) => void (keyring.configured = keys ?? keyring.configured)));
      return payloads.map(open);
    }
  }
}

let anyKeys = false;

/** Whether any client of this process has been given keys. */
export const encryptsHere = (): boolean => anyKeys;

/** With no keys it encrypts nothing, and says which key is missing when it meets encrypted data. */
export function converterFor(configured: Keys | undefined, late?: LateKeys, project?: ProjectKey): DataConverter {
  const encrypts = (configured ?? project) !== undefined;
  anyKeys ||= encrypts;
  const payloadCodecs = [new Codec({ configured, project }, late)];
  return { payloadCodecs, ...(encrypts && { failureConverterPath: FAILURE_CONVERTER }) };
}

/** The `dataConverter` for a Temporal `Client` of your own. The default keys are those of `TAKEBACK_ENCRYPTION_KEYS`. */
export function dataConverter(encryptionKeys?: string): DataConverter {
  return converterFor(readKeys(encryptionKeys));
}

export const isOurCodec = (codec: PayloadCodec): boolean => KEYRING in codec;

function keyringOf({ options }: Client): Keyring {
  const codec = options.loadedDataConverter.payloadCodecs.find(isOurCodec);
  return codec ? (Reflect.get(codec, KEYRING) as Keyring) : { configured: undefined, project: undefined };
}

/** The keys that a client encrypts with, if it does. */
export const keysOf = (client: Client): Keys | undefined => allKeys(keyringOf(client));

/**
 * Those of them that the user has set. Only these encrypt blobs: projects and servers may share a store, and would
 * overwrite each other's copies under keys of their own. A folder store is closed to other accounts by its file modes.
 */
export const configuredKeysOf = (client: Client): Keys | undefined => keyringOf(client).configured;

/** Only a client of a private embedded server has one. */
export const projectKeyOf = (client: Client): ProjectKey | undefined => keyringOf(client).project;
