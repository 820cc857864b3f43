// Tools for the test provider. A worker in another process loads them too.
import { defineTool, z } from 'takeback';

export function toolsFor(url) {
  async function ask(op, { args, key, signal, record, startedAt }) {
    const body = JSON.stringify({ op, name: args.name, key, startedAt });
    const response = await fetch(url, { method: 'POST', body, signal });
    record({ requestId: response.headers.get('request-id'), status: response.status });
    if (!response.ok) throw Object.assign(new Error(`HTTP ${response.status}`), { status: response.status });
    return response.json();
  }
  async function lookup(context) {
    const result = await ask('find', context);
    return result && { result };
  }
  const tool = (name, overrides = {}) =>
    defineTool({
      name,
      input: z.object({ name: z.string() }),
      reversibility: 'compensable',
      idempotency: 'key',
      retry: { attempts: 3, initial: 20, max: 100 },
      describe: ({ args }) => `Add ${args.name}`,
      run: (context) => ask('add', context),
      ...(['irreversible', 'catastrophic'].includes(overrides.reversibility)
        ? {}
        : { undo: (context) => ask('remove', context) }),
      ...overrides,
    });
  return { ask, lookup, tool };
}
