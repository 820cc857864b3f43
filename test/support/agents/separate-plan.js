// Starts a model's plan as earlier releases did: as a saga of its own, noted in its conversation.
import { createHash } from 'node:crypto';
import { originOf } from '../../../dist/client/live.js';
import { canonical } from '../../../dist/contract/common/json.js';

const hash = (value) => createHash('sha256').update(canonical(value)).digest('hex');

export async function startSeparatePlan(takeback, live, plan, callId) {
  const { identity, note } = originOf(live);
  const owner = hash([live.id, identity.agent, identity.user]).slice(0, 12);
  const id = `${live.id}:${owner}:plan-${hash([callId, plan]).slice(0, 16)}`;
  await note({ kind: 'plan', key: id, value: '/sender', digest: id });
  await (await takeback.start({ id, ...plan }, identity)).wait();
  return id;
}
