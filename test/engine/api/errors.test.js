import { expect, test } from 'vitest';
import { errorResponse } from '../../../apps/api/errors.ts';
import { TakebackError } from '../../../contract/errors.ts';

test('a lost answer invites a resend only of a request that had an id', async () => {
  const { error } = await errorResponse(new TakebackError('timeout', 'late')).json();
  expect(error.next).toMatch(/If it had a callId.*If not, do not send it again/);
});
