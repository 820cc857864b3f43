// The API on a real socket. Every response is checked against the OpenAPI document that it serves.
import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { createApi, listen, mintToken } from 'takeback/api';
import { expect, onTestFinished } from 'vitest';
import { unique } from '../harness.js';
import { startProvider } from '../provider.js';
import { inMemory } from '../in-memory.js';

export const secret = 'a secret of more than thirty-two characters';

export async function startApi(options) {
  // It has no keys, so anything that is sent twice shows in its record.
  const provider = await startProvider({ keys: false });
  const tool = (name, contract) => provider.tool(name, { idempotency: 'none', ...contract });
  const config = {
    tools: [
      tool('add', { describe: ({ args }) => `Add ${args.name}` }),
      tool('keep', { snapshot: ({ args }) => `CHECKPOINT ${provider.items.includes(args.name)}` }),
      tool('wipe', { confirm: true }),
      tool('send', { reversibility: 'irreversible' }),
    ],
  };
  const served = await inMemory(config);
  const server = await listen(createApi(served.takeback, config, { secret, ...options }), { port: 0 });
  onTestFinished(() => server.close());
  const url = server.url + (options?.basePath ?? '');
  const agent = unique('bot');
  const mint = (claims) => mintToken({ agent, user: 'ana', ...claims }, { secret });
  const headers = (token) => ({ Authorization: `Bearer ${token}` });

  const document = await (await fetch(`${url}/openapi.json`, { headers: headers(await mint()) })).json();
  const ajv = addFormats(new Ajv({ strict: false })).addSchema(document, 'api');
  const heard = [];

  const bearing = (token) => async (line, body) => {
    const [method, path] = line.split(' ');
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(url + path, { method, body: text, headers: headers(token) });
    const answer = await response.json();
    const fits = (template) => new RegExp(`^${template.replace(/\{\w+\}/g, '[^/]+')}$`).test(path.split('?')[0]);
    const operation = document.paths[Object.keys(document.paths).find(fits)]?.[method.toLowerCase()];
    const { $ref } = response.ok
      ? operation.responses[response.status].content['application/json'].schema
      : { $ref: '#/components/schemas/Error' };
    expect(ajv.validate(`api${$ref}`, answer), `${line}: ${ajv.errorsText()}`).toBe(true);
    heard.push({ operationId: response.ok ? operation.operationId : undefined, answer });
    return { http: response.status, ...answer };
  };
  const as = async (claims) => bearing(await mint(claims));
  return { ...served, provider, url, agent, document, heard, mint, bearing, as, api: await as() };
}
