// The console, the audit, notices and the HTTP API, on sagas whose tools are careless with their secrets.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createCredential, operator } from 'takeback/operator';
import { expect, onTestFinished, test } from 'vitest';
import { createApi, mintToken } from '../../../dist/apps/api/index.js';
import { startConsole } from '../../../dist/apps/console/index.js';
import { serve, unique, until } from '../../support/harness.js';
import { canary, leaks, textOf } from '../../support/secrets/search.js';
import { mailOfToken, vault } from '../../support/secrets/vault.js';

test('a gate, a conflict and a refused repair show no secret on any surface', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-surfaces-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const world = vault(join(folder, 'world.json'));
  const [notices, seen, ana] = [[], [], createCredential('ana')];
  const config = {
    tools: world.tools,
    blobs: join(folder, 'blobs'),
    allowUnencryptedSecrets: true,
    approvers: { ana: { key: ana.key } },
    notify: { to: (notice) => void notices.push(notice), every: '1s' },
  };
  const { takeback, ops, handle } = await serve(config);
  const [agent, secret] = [unique('bot'), 'k'.repeat(40)];
  const api = createApi(takeback, config, { secret });
  const page = await startConsole(takeback, ops, { port: 0, onError: console.error });
  onTestFinished(() => Promise.all([api.close(), page.close()]));

  async function read(response) {
    expect(response.status).toBe(200);
    seen.push(await response.json());
    return seen.at(-1);
  }
  const as = (token) => ({ Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' });
  const headers = as(await mintToken({ agent }, { secret }));
  const ask = async (path, init) => read(await api.fetch(new Request(`http://localhost${path}`, { headers, ...init })));
  const view = async (path) => read(await fetch(`${page.url}/api${path}`, { headers: as(page.link.split('=')[1]) }));

  const password = canary();
  world.change(({ passwords }) => (passwords.ana = canary()));
  const steps = [
    { id: 'set', tool: 'user.password', args: { user: 'ana', password } },
    ...mailOfToken('a'.repeat(40_000)),
  ];
  const body = JSON.stringify({ id: 'reset', goal: `Give Ana ${password}`, steps });
  const saga = takeback.get((await ask('/plans', { method: 'POST', body })).sagaId);
  async function look(type) {
    await until(() => notices.some((notice) => notice.type === type && notice.saga.id === saga.id));
    for (const path of ['', '/steps/set', '/steps/mint', '/steps/mail']) await ask(`/sagas/reset${path}`);
    await view(`/saga?id=${encodeURIComponent(saga.id)}`);
    seen.push(await takeback.list({ agent }));
    await view(`/dry-run?id=${encodeURIComponent(saga.id)}&force=true`);
    const [incident, csv] = [join(folder, `${type}.jsonl`), join(folder, `${type}.csv`)];
    await ops.exportIncident(incident, { agent });
    await ops.exportAudit(csv, { agent, format: 'csv' });
    seen.push(readFileSync(incident), readFileSync(csv), await ops.previewUndoAgent({ agent, since: '1h' }));
  }

  const [gate] = (await saga.wait()).gates;
  await look('gate.opened');
  world.change(({ passwords }) => (passwords.ana = canary()));
  await operator(takeback, { credential: ana.credential }).reject(saga.id, { gate: gate.code });
  expect((await saga.wait()).stuck).toMatchObject({ cause: 'conflict', step: 'set' });
  await handle(saga.id).signal('resolve', { as: 'happened', result: { password: canary() }, by: 'Bo', reason: 'seen' });
  await until(async () => (await saga.ledger()).ignored.length > 0);
  await look('saga.stuck');

  expect(leaks([seen, notices])).toEqual([]);
  for (const sign of ['Use [redacted] soon', 'of ana to [redacted]']) expect(textOf(seen)).toContain(sign);
  expect(textOf(notices)).toContain('Give Ana [redacted]');
});
