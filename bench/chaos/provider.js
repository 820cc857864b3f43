// The provider's process: serves the world over loopback HTTP, with each saga's faults in the way.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { ACCEPTED, BLOCK, EDIT, HIDDEN, REDIRECT, scenariosOf } from './scenarios.js';
import { SETTLE_WITHIN, TIMEOUT } from './terms.js';
import { conversationsOf } from './trees/scenarios.js';
import { World } from './world.js';

const OUTAGE = 2000;
/** The gap between the read and the write of a stock count. */
const STOCK_DELAY = 60;
const SILENCE = { status: undefined };

const { seed, sagas } = JSON.parse(process.argv[2]);
const scenarios = new Map(scenariosOf(seed, sagas).map((scenario, index) => [scenario.id, { ...scenario, index }]));
const carriers = [...scenarios.values()].filter(({ processFault }) => processFault);
for (const conversation of conversationsOf(seed, sagas)) scenarios.set(conversation.id, conversation);
const world = new World();
const requests = [];
const strikes = [];
const underWay = new Set();
/** Process faults that wait for a write to interrupt. */
const armed = [];
const replies = new Map();
let questions = 0;

function askHarness(question) {
  const id = questions++;
  process.send({ type: 'question', id, ...question });
  return new Promise((resolve) => replies.set(id, resolve));
}

/**
 * Holds a write while the harness strikes a process or the saga's workflow, so that it lands unheard.
 * Returns for how long the tool is to block its worker, if at all.
 */
async function interrupt({ saga, step, op, kind, effect, declined, worker }, scenario) {
  // A saga can stop before its first write, so a later saga arms its fault for it.
  for (const each of scenario.alone ? [scenario] : carriers.filter(({ index }) => index <= scenario.index)) {
    if (each.processFault) armed.push(each.processFault);
    delete each.processFault;
  }
  // Only the client in api.js can be told to block, and only by a success.
  const canBlock = effect !== 'ticket' && !declined;
  const index = armed.findIndex(
    (each) => each.op === op && each.onNeither === (kind === 'neither') && (each.fault !== BLOCK || canBlock),
  );
  if (index >= 0) {
    const [processFault] = armed.splice(index, 1);
    if (!(await askHarness({ saga, worker, processFault }))) armed.unshift(processFault);
    else if (processFault.fault === BLOCK) return processFault.duration;
  }
  if (scenario.intervention?.step === step && scenario.intervention.op === op) {
    delete scenario.intervention;
    await Promise.race([askHarness({ saga }), sleep(TIMEOUT / 2)]);
  }
}

/** A conversation's worker is killed while the provider holds its write. If it cannot be, the next write is used. */
async function killInTree({ saga, op, worker }, conversation) {
  const { kill } = conversation;
  if (kill?.op !== op || kill.after-- > 0) return;
  if (await askHarness({ saga, worker, processFault: { fault: kill.fault, signal: 'SIGKILL' } }))
    delete conversation.kill;
}

async function write(request, scenario) {
  const { saga, step, op, kind, effect, notAfter } = request;
  const blockFor = await (scenario.requests ? killInTree : interrupt)(request, scenario);
  if (blockFor) return { ...world.write(request), headers: { 'block-for': blockFor } };
  if (world.isHidden(request)) return { status: 404 };
  const fault = scenario.script[`${step} ${op}`]?.shift();
  const strike = (answer) => (strikes.push({ fault, saga, at: Date.now() }), answer);

  if (fault === 'timeout before commit') return strike(SILENCE);
  if (fault === '500 before commit') return strike({ status: 500 });
  if (fault === 'rate limit') return strike({ status: 429, headers: { 'retry-after': '1' } });
  if (fault === 'outage') {
    scenario.downUntil = Date.now() + OUTAGE;
    return strike({ status: 503 });
  }
  // No client can see an edit that comes between its read and an unconditional write, so `neither` meets none.
  const editsFirst = fault === EDIT && kind !== 'neither' && (op === 'undo' || scenario.dice < 0.3);
  if (editsFirst) strike(world.edit(request));

  const lateAt = notAfter + SETTLE_WITHIN * (0.1 + 0.7 * scenario.dice);
  // No client can keep others off a count until a queued write lands, if it cannot see that write land.
  if (fault === ACCEPTED && !(effect === 'stock' && kind === 'neither')) {
    const answer = world.write(request, { applyAt: lateAt });
    return answer.status === 202 ? strike(answer) : answer;
  }

  const seen = world.valueOf(request);
  if (fault === 'late commit') await sleep(Math.max(lateAt - Date.now(), 0));
  else if (effect === 'stock') await sleep(STOCK_DELAY);
  world.applyQueued();
  const answer = world.write(request, { seen });
  if (answer.status !== 200) return answer;

  if (fault === 'timeout after commit' || fault === 'late commit') return strike(SILENCE);
  if (fault === '500 after commit') return strike({ status: 500 });
  if (fault === REDIRECT) return strike({ status: 303, headers: { location: `http://127.0.0.1:${downPort}/receipt` } });
  if (fault === HIDDEN) strike(world.hide(request, scenario.hiddenAfterReads));
  if (fault === 'duplicate delivery') strike(world.write(request, { redelivered: true }));
  if (fault === EDIT && !editsFirst && op === 'call') strike(world.edit(request));
  return answer;
}

async function serve(incoming, response) {
  const request = JSON.parse(new URL(incoming.url, 'http://provider').searchParams.get('request'));
  world.applyQueued();
  const { saga, step, op, kind, worker } = request;
  const entry = { at: Date.now(), saga, step, op, worker };
  requests.push(entry);
  response.once('close', () => (entry.closedAt = Date.now()));

  const scenario = scenarios.get(saga);
  let answer;
  if (Date.now() < scenario.downUntil) answer = { status: 503 };
  else if (op === 'read') answer = world.read(request);
  else if (op === 'find') answer = kind === 'neither' ? { status: 501 } : { status: 200, body: world.find(request) };
  else answer = await write(request, scenario);
  entry.status = answer.status;
  if (answer === SILENCE) return;
  response.writeHead(answer.status, { 'content-type': 'application/json', ...answer.headers });
  response.end(JSON.stringify(answer.body ?? null));
}

// An idle connection that the server closed would be one more fault, and one that nobody counts.
const server = createServer(
  { keepAliveTimeout: 600_000, connectionsCheckingInterval: 2 ** 30 },
  (incoming, response) => {
    const served = serve(incoming, response).finally(() => underWay.delete(served));
    underWay.add(served);
  },
);
await once(server.listen(0, '127.0.0.1'), 'listening');
const { port } = server.address();

// The near end of an open connection: nothing listens on its port, and no other program can take it.
const holder = connect({ port, host: '127.0.0.1', localAddress: '127.0.0.1' });
await once(holder, 'connect');
const downPort = holder.localPort;

setInterval(() => world.applyQueued(), 50);
process.send({ type: 'ready', url: `http://127.0.0.1:${port}` });

process.on('disconnect', () => process.exit());
process.on('message', async ({ type, id, struck }) => {
  if (type === 'reply') return replies.get(id)(struck);
  // The workers are gone by now, so after this nothing that they sent can land.
  await sleep(TIMEOUT + SETTLE_WITHIN);
  await Promise.all(underWay);
  process.send({ type: 'record', commits: world.commits, requests, strikes });
});
