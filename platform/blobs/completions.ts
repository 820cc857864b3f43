// The answers to deferred requests. Only a holder of the token, or of the store, can put one here.
import { json } from 'node:stream/consumers';
import type { BlobRef, BlobStore } from '../../contract/blobs.js';
import { sha256 } from '../../contract/common/hash.js';
import { type Json, sameJson } from '../../contract/common/json.js';
import type { OneOf } from '../../contract/common/one-of.js';
import { blobsFor } from './content.js';
import { ANSWERS, freshName, isOwnName, type Owner, type Pin } from './layout.js';

/** `failed`: the request has ended badly, and its effect is not known. */
export type Answer = OneOf<{ result: Json } | { refused: string } | { failed: string }>;

/** It is a pin too, so it is collected with its saga. */
interface AnswerPin extends Pin {
  answer: BlobRef;
  /** A result of one of several requests. A refusal under its key is about another of them. */
  outweighs?: boolean;
}

const folderOf = (key: string): string => `${ANSWERS}/${sha256(key).slice(0, 32)}`;

const isResult = ({ result }: Answer): boolean => result !== undefined;

/** A provider may word the same refusal in two ways. */
export function isSameAnswer(one: Answer, other: Answer): boolean {
  if (one.result !== undefined && other.result !== undefined) return sameJson(one.result, other.result);
  return Object.keys(one).join() === Object.keys(other).join();
}

/** The different answers under this key. There are two only if they were put at the same moment. */
export async function readCompletions(store: BlobStore, key: string): Promise<Answer[]> {
  const answers: Answer[] = [];
  let onlyResults = false;
  for await (const { name } of store.list(folderOf(key))) {
    const source = isOwnName(name) && (await store.read(name));
    if (!source) continue;
    const { answer: ref, namespaceId, saga, outweighs } = (await json(source)) as AnswerPin;
    if (outweighs) onlyResults = true;
    const answer = JSON.parse((await blobsFor(store, { namespaceId, saga }).read(ref)).toString()) as Answer;
    if (!answers.some((each) => isSameAnswer(each, answer))) answers.push(answer);
  }
  return onlyResults ? answers.filter(isResult) : answers;
}

/**
 * The first answer under a key stays. It is durable before this resolves. If the key `isShared` by requests that the
 * provider takes for different ones, a refusal of one and a result of another do not differ.
 */
export async function putCompletion(
  store: BlobStore,
  { key, ...owner }: Owner & { key: string },
  answer: Answer,
  isShared = false,
): Promise<'accepted' | 'repeated' | 'differs'> {
  const differs = (others: Answer[]): boolean =>
    others.some((other) => !isSameAnswer(other, answer) && !(isShared && isResult(other) !== isResult(answer)));
  const outweighs = isShared && isResult(answer);
  const earlier = await readCompletions(store, key);
  if (outweighs ? earlier.some(isResult) : earlier.length > 0) return differs(earlier) ? 'differs' : 'repeated';
  const ref = await blobsFor(store, owner).put(JSON.stringify(answer));
  const pin: AnswerPin = { ...owner, blobs: [ref.$blob], answer: ref, ...(outweighs && { outweighs }) };
  await store.write(freshName(folderOf(key)), Buffer.from(JSON.stringify(pin)));
  // A store cannot write "only if absent". Of two writers at the same moment, at least one sees the other here.
  return differs(await readCompletions(store, key)) ? 'differs' : 'accepted';
}
