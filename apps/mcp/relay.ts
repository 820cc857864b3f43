// The wrapped servers' resources, prompts and completions, which change nothing and so pass through.
import type { Client } from '@modelcontextprotocol/client';
import { ProtocolError, ProtocolErrorCode, type Server, type ServerCapabilities } from '@modelcontextprotocol/server';
import { withoutCredentials } from '../../platform/environment/credentials.js';
import { excerpt } from '../../contract/common/text.js';
import type { WrappedServer } from './wrapped.js';

export interface Source extends WrappedServer {
  capabilities: ServerCapabilities;
}

export const RELAYED =
  /^notifications\/(message|resources\/(updated|list_changed)|prompts\/list_changed|elicitation\/complete)$/;

const FRESH = { cacheMode: 'bypass' } as const;
const prefixOf = ({ prefix }: Source): string => (prefix === undefined ? '' : `${prefix}_`);

async function gather<T>(sources: Source[], list: (client: Client, source: Source) => Promise<T[]>): Promise<T[]> {
  return (await Promise.all(sources.map((source) => source.upstream.read((client) => list(client, source))))).flat();
}

/** A URI does not say whose it is. Each server is asked in turn, and if none has it, the first one's error stands. */
async function firstToAnswer<T>(sources: Source[], ask: (client: Client, source: Source) => Promise<T>): Promise<T> {
  const errors: Error[] = [];
  for (const source of sources) {
    try {
      return await source.upstream.read((client) => ask(client, source));
    } catch (error) {
      errors.push(error as Error);
    }
  }
  throw errors[0] ?? new ProtocolError(ProtocolErrorCode.InvalidParams, 'No server has that resource.');
}

export function relay(server: Server, sources: Source[]): void {
  const resources = sources.filter(({ capabilities }) => capabilities.resources);
  const prompts = sources.filter(({ capabilities }) => capabilities.prompts);
  const subscribable = resources.filter(({ capabilities }) => capabilities.resources?.subscribe);

  function onPrompt<T>(given: string, ask: (client: Client, name: string) => Promise<T>): Promise<T> {
    const [source] = prompts
      .filter((each) => given.startsWith(prefixOf(each)))
      .sort((a, b) => prefixOf(b).length - prefixOf(a).length);
    if (!source) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no prompt ${excerpt(given)}.`);
    return source.upstream.read((client) => ask(client, given.slice(prefixOf(source).length)));
  }

  if (resources.length > 0) {
    server.registerCapabilities({ resources: { listChanged: true, subscribe: subscribable.length > 0 } });
    server.setRequestHandler('resources/list', async () => ({
      resources: await gather(resources, async (client) => (await client.listResources({}, FRESH)).resources),
    }));
    server.setRequestHandler('resources/templates/list', async () => ({
      resourceTemplates: await gather(resources, (client) =>
        client.listResourceTemplates({}, FRESH).then(({ resourceTemplates }) => resourceTemplates, unlessMissing),
      ),
    }));
    server.setRequestHandler('resources/read', ({ method, params: { uri } }, { mcpReq: { signal } }) =>
      firstToAnswer(resources, (client) => client.request({ method, params: { uri } }, { signal })).then(
        withoutCredentials,
      ),
    );
    for (const method of ['resources/subscribe', 'resources/unsubscribe'] as const) {
      server.setRequestHandler(method, ({ params: { uri } }) =>
        firstToAnswer(subscribable, async (client, { upstream }) => {
          const answer = await client.request({ method, params: { uri } });
          upstream.subscriptions[method === 'resources/subscribe' ? 'add' : 'delete'](uri);
          return answer;
        }),
      );
    }
  }
  if (prompts.length > 0) {
    server.registerCapabilities({ prompts: { listChanged: true } });
    server.setRequestHandler('prompts/list', async () => ({
      prompts: await gather(prompts, async (client, source) =>
        (await client.listPrompts({}, FRESH)).prompts.map((each) => ({ ...each, name: prefixOf(source) + each.name })),
      ),
    }));
    server.setRequestHandler('prompts/get', async ({ params }, { mcpReq: { signal } }) => {
      const prompt = await onPrompt(params.name, (client, name) =>
        client.getPrompt({ name, arguments: params.arguments }, { signal }),
      );
      return withoutCredentials(prompt);
    });
  }
  if (sources.some(({ capabilities }) => capabilities.completions)) {
    server.registerCapabilities({ completions: {} });
    server.setRequestHandler('completion/complete', async ({ params: { ref, argument, context } }) => {
      if (ref.type !== 'ref/prompt')
        return firstToAnswer(resources, (client) => client.complete({ ref, argument, context }));
      return onPrompt(ref.name, (client, name) => client.complete({ ref: { ...ref, name }, argument, context }));
    });
  }
}

/** Many a server with resources has no templates, and must not hide those of the others. */
function unlessMissing(error: unknown): never[] {
  if ((error as { code?: unknown }).code === ProtocolErrorCode.MethodNotFound) return [];
  throw error;
}
