// What a project keeps in `.takeback/` since v2: its key, its locks and its switches. The key protects nothing else.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import { expect } from 'vitest';
import { switchId } from '../../../dist/contract/protocol/switches.js';
import { converterFor } from '../../../dist/platform/codec/codec.js';
import { decrypt } from '../../../dist/platform/codec/envelope.js';
import { makeProjectKey, readProjectKey } from '../../../dist/platform/project/key.js';
import { heldSwitch, holdSwitch } from '../../../dist/platform/project/switches.js';
import { claim, locksIn } from '../locks.js';
import { scratch } from './stored.js';

const CENTURY = 100 * 365 * 86_400_000;
const VALUE = { by: 'Ana' };
const SWITCH = { tool: 'send', by: 'Ana', reason: 'on call', since: '2026-01-01T00:00:00.000Z' };

export async function storeProject(home) {
  makeProjectKey(home);
  const [codec] = converterFor(undefined, undefined, readProjectKey(home)).payloadCodecs;
  const context = { type: 'workflow', namespace: 'default', workflowId: 'saga-1' };
  const [{ metadata, data }] = await codec.encode([defaultPayloadConverter.toPayload(VALUE)], context);
  const base64 = (bytes) => Buffer.from(bytes).toString('base64');
  writeFileSync(
    join(home, 'payload.json'),
    JSON.stringify({ encoding: base64(metadata.encoding), data: base64(data) }),
  );

  const locks = locksIn(join(home, 'locks'));
  await (await locks.acquire(claim(['db:users'], { lease: CENTURY }))).release();
  await locks.acquire(claim(['db:orders'], { lease: CENTURY }));
  holdSwitch(home, SWITCH);
}

export async function expectProjectToOpen(from) {
  const { root: home } = scratch();
  cpSync(from, home, { recursive: true });

  const { encoding, data } = JSON.parse(readFileSync(join(home, 'payload.json'), 'utf8'));
  const sealed = { metadata: { encoding: Buffer.from(encoding, 'base64') }, data: Buffer.from(data, 'base64') };
  const { payload, place } = decrypt(sealed, [readProjectKey(home).key]);
  expect(defaultPayloadConverter.fromPayload(payload)).toEqual(VALUE);
  expect(place).toMatchObject({ workflowId: 'saga-1', seal: { byClient: true } });

  const take = (resource) => locksIn(join(home, 'locks')).acquire(claim([resource], { wait: 0 }));
  expect(await take('db:orders/7')).toHaveProperty('busy');
  expect(await take('db:users')).toHaveProperty('release');
  expect(heldSwitch(home, switchId(SWITCH))).toEqual(SWITCH);
}
