import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { homeIdentity, isRunning, readOwner } from '../../../dist/platform/server/lease.js';
import { attachEmbedded } from '../../../dist/platform/temporal/target.js';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { ensureSearchAttributes } from '../../../dist/workers/search-attributes.js';
import { eventually, folderWith, runScript } from '../../support/embedded/processes.js';

const FREE = { port: 0, uiPort: 0 };
const ownerOf = (directory) => readOwner(join(directory, '.takeback')).owner;
const starts = (directory) => readFileSync(join(directory, '.takeback/server.log'), 'utf8').match(/Server: /g).length;

async function hold(directory, ports = FREE) {
  const server = await acquireServer({ directory, ...ports });
  const { pid } = ownerOf(directory);
  onTestFinished(async () => {
    await server.release();
    if (isRunning(pid)) process.kill(pid);
  });
  return server;
}

const holdElsewhere = (directory) =>
  runScript(`
    import { acquireServer } from './dist/platform/server/server.js';
    const { target } = await acquireServer(${JSON.stringify({ directory, ...FREE })});
    console.log(JSON.stringify(target));
    process.stdin.resume();`);

async function ask({ address }, question) {
  const connection = Connection.lazy({ address });
  try {
    return await question(new Client({ connection }));
  } finally {
    await connection.close();
  }
}
const write = (target, workflowId) =>
  ask(target, (client) => client.workflow.start('waiting', { workflowId, taskQueue: 'nobody' }));
const statusOf = (target, id) =>
  ask(target, async ({ workflow }) => (await workflow.getHandle(id).describe()).status.name);

async function listening(onConnection) {
  const listener = createServer(onConnection).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  onTestFinished(() => void listener.close());
  return listener.address().port;
}

test('racing commands share one server, which outlives its starter and stops after its last user', async () => {
  const directory = folderWith();
  const racers = [1, 2, 3].map(() => holdElsewhere(directory));
  const targets = await Promise.all(racers.map((racer) => racer.firstLine()));
  expect(new Set(targets.map(({ address }) => address)).size).toBe(1);
  expect(starts(directory)).toBe(1);

  const last = holdElsewhere(directory);
  await last.firstLine();
  for (const { child } of racers) process.kill(-child.pid, 'SIGINT');
  await Promise.all(racers.map(({ exited }) => exited));
  await write(targets[0], 'kept');
  expect(starts(directory)).toBe(1);

  const { serverPid } = ownerOf(directory);
  last.child.kill('SIGKILL');
  await eventually(() => isRunning(serverPid)).toBe(false);
  expect(await attachEmbedded(directory)).toBeUndefined();

  const { target } = await hold(directory, {});
  expect(target).toEqual(targets[0]);
  expect(await statusOf(target, 'kept')).toBe('RUNNING');
});

test('after a SIGKILL of the server, or of its supervisor, it returns on the same ports with every write', async () => {
  const directory = folderWith();
  const { target } = await hold(directory);
  for (const victim of ['serverPid', 'pid']) {
    await write(target, victim);
    const before = ownerOf(directory);
    process.kill(before[victim], 'SIGKILL');
    await eventually(() => ownerOf(directory)?.serverPid ?? before.serverPid).not.toBe(before.serverPid);
    expect((await hold(directory)).target).toEqual(target);
    expect(await statusOf(target, victim)).toBe('RUNNING');
  }
  expect(starts(directory)).toBe(3);
});

test('a new server has 30 days of retention, the search attributes and the web UI, on loopback only', async () => {
  const directory = folderWith();
  const { target } = await hold(directory);
  const { config } = await ask(target, (client) => client.workflowService.describeNamespace({ namespace: 'default' }));
  expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(30 * 24 * 3600);
  expect(await ask(target, (client) => ensureSearchAttributes(client, { checkOnly: true }))).toMatchObject({
    ready: true,
  });
  expect((await fetch(`${target.uiUrl}/api/v1/namespaces/default`)).status).toBe(200);
  expect(readFileSync(join(directory, '.takeback/.gitignore'), 'utf8')).toBe('*\n');

  if (process.platform !== 'linux') return;
  const { pid, serverPid } = ownerOf(directory);
  const open = [pid, serverPid].flatMap((id) =>
    readdirSync(`/proc/${id}/fd`).flatMap((fd) => {
      try {
        return readlinkSync(`/proc/${id}/fd/${fd}`);
      } catch {
        return [];
      }
    }),
  );
  const hosts = ['/proc/net/tcp', '/proc/net/tcp6']
    .filter(existsSync)
    .flatMap((table) => readFileSync(table, 'utf8').split('\n'))
    .map((row) => row.trim().split(/\s+/))
    .filter((row) => row[3] === '0A' && open.includes(`socket:[${row[9]}]`))
    .map((row) => row[1].split(':')[0]);
  expect(hosts.length).toBeGreaterThan(3);
  expect(new Set(hosts)).toEqual(new Set(['0100007F']));
});

test("a project's server is found from its subfolders, and from no other project", async () => {
  const directory = folderWith({ 'src/deep/file': '', 'nested/takeback.config.js': '' });
  const { target } = await hold(directory);
  const attached = await attachEmbedded(join(directory, 'src/deep'));
  expect(attached.target).toEqual(target);
  await attached.release();
  expect(await attachEmbedded(join(directory, 'nested'))).toBeUndefined();

  const copy = folderWith();
  cpSync(join(directory, '.takeback'), join(copy, '.takeback'), { recursive: true });
  expect(await attachEmbedded(copy)).toBeUndefined();

  // A stale owner file whose process id and port now belong to the other project's supervisor.
  const stale = { ...ownerOf(directory), home: homeIdentity(join(copy, '.takeback')), token: 'from before' };
  for (const content of [JSON.stringify(stale), '', 'null']) {
    writeFileSync(join(copy, '.takeback/server-1.json'), content);
    expect(await attachEmbedded(copy)).toBeUndefined();
  }

  // With its owner file deleted, a running server is still the only one on its database.
  rmSync(join(directory, '.takeback/server-1.json'));
  await expect(acquireServer({ directory, ...FREE })).rejects.toThrow(/database is locked/);
  await write(target, 'still works');
});

test('a port that was asked for and is taken is refused', async () => {
  const port = await listening((socket) => socket.destroy());
  await expect(acquireServer({ directory: folderWith(), port, uiPort: 0 })).rejects.toMatchObject({
    code: 'no-server',
    message: expect.stringContaining(`port ${port} is in use`),
  });
});

test('a server that cannot start gives its own reason, and the place of its log', async () => {
  const script =
    '#!/bin/sh\n[ "$1" = --version ] && echo temporal version 1 && exit\necho "Error: disk is full"; exit 1';
  const directory = folderWith({ temporal: script });
  mkdirSync(join(directory, '.takeback'));
  vi.stubEnv('TAKEBACK_TEMPORAL_CLI', join(directory, 'temporal'));
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(acquireServer({ directory, ...FREE })).rejects.toThrow(/disk is full.*server\.log/);
});
