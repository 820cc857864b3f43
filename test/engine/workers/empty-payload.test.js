// An activity of another worker that returns nothing sends a payload with no data.
import { defaultPayloadConverter } from '@temporalio/common';
import proto from '@temporalio/proto';
import { expect, test } from 'vitest';
import { guardingConverter } from '../../../dist/workers/private/codec.js';
import { UNKEYED } from '../../../dist/contract/protocol/sender.js';

const { Payload } = proto.temporal.api.common.v1;

test("the private server's codec judges a payload with no data like any other", async () => {
  const payload = Payload.decode(Payload.encode(defaultPayloadConverter.toPayload(undefined)).finish());
  const client = { options: { dataConverter: {}, loadedDataConverter: { payloadCodecs: [] } } };
  const [codec] = guardingConverter(client, { key: { id: 'unused' }, since: 0 }).payloadCodecs;
  const [decoded] = await codec.decode([payload]);
  expect(defaultPayloadConverter.fromPayload(decoded)).toEqual(UNKEYED);
});
