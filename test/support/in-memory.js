// As `serve` in the harness, with no server.
import { operator } from 'takeback/operator';
import { testClient } from 'takeback/testing';
import { onTestFinished } from 'vitest';

export async function inMemory(config, options) {
  const takeback = await testClient(config, options);
  onTestFinished(() => takeback.disconnect());
  return { takeback, ops: operator(takeback) };
}
