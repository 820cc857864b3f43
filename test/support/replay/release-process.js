// Runs inside an earlier release's package, and does what the test asks with that release's worker and client.
import { pino } from 'pino';
import { connect } from 'takeback/client';
import { embed } from 'takeback/embedded';
import { operator } from 'takeback/operator';
import { upgradeTools } from './upgrade-tools.js';

let takeback;
const chats = new Map();

const requests = {
  async connect(options) {
    takeback = await connect(options);
  },
  async embed({ taskQueue, ...server }, url) {
    takeback = await embed({ taskQueue, tools: upgradeTools(url) }, { ...server, logger: pino({ level: 'silent' }) });
  },
  start: async (plan) => (await takeback.start(plan)).id,
  wait: (id) => takeback.get(id).wait(),
  ledger: (id) => takeback.get(id).ledger(),
  operate: (action, ...args) => operator(takeback)[action](...args),
  async open(id) {
    chats.set(id, await takeback.open(id, { agent: 'bot' }));
  },
  chat: (id, method, ...args) => chats.get(id)[method](...args),
};

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', ({ id, request, args }) =>
  requests[request](...args).then(
    (value) => process.send({ id, value }),
    ({ code, message }) => process.send({ id, error: { code, message } }),
  ),
);
