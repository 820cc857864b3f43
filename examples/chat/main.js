// @ts-check
// A support chat over SQLite: live status from events, an approval, Undo turn and Redo.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import { TakebackError, z } from 'takeback';
import { apiSagaId, createApi, listen, mintToken } from 'takeback/api';
import { embed } from 'takeback/embedded';
import { operator } from 'takeback/operator';
import { respond, SUGGESTIONS } from './model.js';
import { openShop } from './shop.js';

const directory = mkdtempSync(join(tmpdir(), 'takeback-chat-'));
const shop = openShop(join(directory, 'shop.db'));
const takeback = await embed(shop.config, { directory });
const ops = operator(takeback);

const [id, identity] = [`chat-${Date.now()}`, { agent: 'support-bot', user: 'ana' }];
const live = await takeback.open(apiSagaId(id, identity), identity);

// The page reads events straight from the HTTP API, with a token that can do nothing else.
const secret = randomBytes(32).toString('hex');
const api = createApi(takeback, shop.config, { secret, basePath: '/takeback' });
const token = await mintToken({ ...identity, saga: id, purpose: 'events' }, { secret });

/** @type {Record<string, { said: string, reply?: string }>} By turn. Events say what was done, and not what was said. */
const messages = {};

/** @param {string} said @param {() => Promise<string>} act */
async function takeTurn(said, act) {
  const turn = await live.turn(said);
  messages[turn.id] = { said };
  messages[turn.id] = { said, reply: await act() };
}

/** Stands in for your app's sign-in. It is in the address that is printed below. */
const session = randomBytes(24).toString('hex');
const app = new Hono();

const FILES = { '/': ['index.html', 'html'], '/chat.js': ['chat.js', 'javascript'], '/chat.css': ['chat.css', 'css'] };
for (const [path, [file, type]] of Object.entries(FILES)) {
  const headers = { 'Content-Type': `text/${type}; charset=utf-8`, 'Content-Security-Policy': "default-src 'self'" };
  app.get(path, (c) => c.body(readFileSync(new URL(`page/${file}`, import.meta.url), 'utf8'), { headers }));
}
app.all('/takeback/*', (c) => api.fetch(c.req.raw));
app.use('/app/*', bearerAuth({ token: session }), bodyLimit({ maxSize: 16_384 }));

app.get('/app/start', (c) => c.json({ events: `/takeback/sagas/${id}/events`, token, suggestions: SUGGESTIONS }));
app.get('/app/state', (c) => c.json({ messages, orders: shop.orders() }));
app.post('/app/say', async (c) => {
  const { text } = z.object({ text: z.string().trim().min(1).max(1000) }).parse(await c.req.json());
  await takeTurn(text, () => respond(live, text));
  return c.json({});
});
const ofTurn = z.object({ turn: z.string() });
app.post('/app/undo', async (c) => c.json({ message: (await live.undo(ofTurn.parse(await c.req.json()))).message }));
app.post('/app/redo', async (c) => {
  const { turn } = ofTurn.parse(await c.req.json());
  // As a turn of its own, it can be undone without the calls that came in between.
  await takeTurn(`Put it back: ${messages[turn]?.said ?? turn}`, async () => (await live.redo({ turn })).message);
  return c.json({});
});
app.post('/app/keep', async (c) => {
  const { step } = z.object({ step: z.string() }).parse(await c.req.json());
  return c.json({ message: (await live.keep(step)).message });
});

// Here you play the operator too. In a real app only the console, or your own back office, may do this.
app.post('/app/decide', async (c) => {
  const { step, action } = z
    .object({ step: z.string(), action: z.enum(['approve', 'reject']) })
    .parse(await c.req.json());
  const { gate } = await live.step(step);
  if (!gate) return c.json({ message: 'That call no longer waits.' }, 409);
  await ops[action](live.id, { gate: gate.code, by: 'Sam', reason: 'decided in the chat example' });
  return c.json({});
});

app.onError((error, c) => {
  if (error instanceof HTTPException)
    return c.json({ message: 'Open the whole address that was printed.' }, error.status);
  if (error instanceof z.ZodError) return c.json({ message: z.prettifyError(error) }, 400);
  if (error instanceof TakebackError || error instanceof SyntaxError) return c.json({ message: error.message }, 400);
  console.error(error);
  return c.json({ message: 'The server failed. Its log says why.' }, 500);
});

const server = await listen({ fetch: async (request) => app.fetch(request), close: () => api.close() }, { port: 0 });
console.log(`The database is ${join(directory, 'shop.db')}\nOpen ${server.url}/#${session}\nPress Ctrl-C to stop.`);

await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
await server.close();
await live.close();
await takeback.disconnect();
shop.close();
