// A provider over real HTTP that keeps its own record, and misbehaves on request.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { toolsFor } from './provider-tools.js';

/**
 * `record` lists each write that took effect, such as `add a` and `remove a`. `fail('add a', …)` scripts the next
 * requests for that write: a status to answer without committing, 'lose' to commit and drop the connection, or a
 * function that is given `commit` and decides for itself.
 */
export async function startProvider({ keys = true } = {}) {
  const provider = { items: [], record: [], requests: [], answers: new Map() };
  const faults = new Map();
  provider.fail = (write, ...script) => faults.set(write, script);

  function commit({ op, name, key }) {
    if (keys && provider.answers.has(key)) return provider.answers.get(key);
    provider.record.push(`${op} ${name}`);
    if (op === 'add') provider.items.push(name);
    else if (provider.items.includes(name)) provider.items.splice(provider.items.indexOf(name), 1);
    provider.answers.set(key, { id: `item-${provider.record.length}`, name });
    return provider.answers.get(key);
  }

  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (body.op === 'find') return response.end(JSON.stringify(provider.answers.get(body.key) ?? null));
    provider.requests.push(body);
    let fault = faults.get(`${body.op} ${body.name}`)?.shift();
    if (typeof fault === 'function') fault = await fault(() => commit(body));
    else if (fault === 'lose') commit(body);
    response.setHeader('request-id', `req-${provider.requests.length}`);
    if (fault === 'lose') response.destroy();
    else if (typeof fault === 'number') response.writeHead(fault).end('{}');
    else response.end(JSON.stringify(commit(body)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  provider.url = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(provider, toolsFor(provider.url));
}

/** `plan('add:a', 'send:b')`: a step for each `tool:name`, with the name as its id. */
export const plan = (...steps) => ({
  steps: steps.map((step) => step.split(':')).map(([tool, name]) => ({ id: name, tool, args: { name } })),
});

/** A fault that holds its request until `release` is called. */
export function held(then) {
  let arrive, release;
  const arrived = new Promise((resolve) => (arrive = resolve));
  const released = new Promise((resolve) => (release = resolve));
  const fault = async (commit) => {
    arrive();
    await released;
    return then?.(commit);
  };
  return Object.assign(fault, { arrived, release });
}
