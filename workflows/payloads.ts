import { defaultPayloadConverter, type Payload, type PayloadConverter } from '@temporalio/common';

/** The SDK decodes a signal before any handler sees it, and one that it could not decode would stall the workflow for good. */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload): T {
    try {
      return defaultPayloadConverter.fromPayload<T>(payload);
    } catch {
      // No command and no plan is a list of text, so this is refused wherever it goes.
      return ['data that is not JSON'] as T;
    }
  },
};
