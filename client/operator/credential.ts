// An approver's credential: a name and a private key, which never leaves the process that signs with it.
import { createPrivateKey, generateKeyPairSync, type KeyObject, sign } from 'node:crypto';
import { isApproverName, PUBLIC_KEY_PREFIX } from '../../contract/catalog/approvers.js';
import { TakebackError } from '../../contract/errors.js';
import { isObject } from '../../contract/common/json.js';
import { LIMITS } from '../../contract/limits.js';
import { readTextFile } from '../../platform/project/text-file.js';
import type { Signer } from '../command.js';

const FORMAT = 'takeback-approver-1';

/** What a credential's file holds. */
export interface Credential {
  format: typeof FORMAT;
  name: string;
  /** PKCS #8, in base64. */
  privateKey: string;
}

/** A new credential, and the public `key` for the config's `approvers`. */
export function createCredential(name: string): { credential: Credential; key: string } {
  if (!isApproverName(name)) {
    const form = `one line of at most ${LIMITS.nameLength} characters, with no space around it`;
    throw new TakebackError('usage', `An approver's name is ${form}.`);
  }
  const pair = generateKeyPairSync('ed25519');
  const privateKey = pair.privateKey.export({ type: 'pkcs8', format: 'der' }).toString('base64');
  const key = `${PUBLIC_KEY_PREFIX}${pair.publicKey.export({ format: 'jwk' }).x}`;
  return { credential: { format: FORMAT, name, privateKey }, key };
}

/** `source` is a credential, or the path of its file. No error repeats any of its content. */
export function signerOf(source: string | Credential): Signer {
  const isPath = typeof source === 'string';
  if (isPath && source.includes('privateKey'))
    throw new TakebackError('usage', "Give the path of the credential's file, not its content.");
  const unfit = (why: string): TakebackError =>
    new TakebackError(
      'usage',
      `The credential${isPath ? ` ${source}` : ''} ${why}. Give the path of the file that \`takeback approver\` wrote.`,
    );
  let held: unknown = source;
  try {
    if (isPath) held = JSON.parse(readTextFile(source));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw unfit(code === 'ENOENT' ? 'does not exist' : code ? `cannot be read (${code})` : 'is not JSON');
  }
  if (!isObject(held) || held.format !== FORMAT || !isApproverName(held.name)) throw unfit("is not an approver's");
  const key = privateKeyOf(held.privateKey);
  if (key?.asymmetricKeyType !== 'ed25519') throw unfit('has a damaged key');
  return { name: held.name, sign: (statement) => sign(null, Buffer.from(statement), key).toString('base64url') };
}

function privateKeyOf(text: unknown): KeyObject | undefined {
  try {
    return createPrivateKey({ key: Buffer.from(text as string, 'base64'), type: 'pkcs8', format: 'der' });
  } catch {
    return undefined;
  }
}
