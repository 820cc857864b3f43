// A 70 MB message, from the client or from a wrapped server.
import { writeFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import getPort from 'get-port';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { Envelope, linesWithin } from '../../../dist/platform/mcp/oversize.js';
import { Project, until } from '../../support/cli/project.js';
import { connect, example, launch } from '../../support/mcp/host.js';

vi.setConfig({ testTimeout: 180_000 });

const HUGE = 'x'.repeat(70_000_000);

function newProject() {
  const project = new Project({ address: inject('temporal').address });
  project.env.TAKEBACK_DATA_DIR = project.path('data');
  onTestFinished(() => project.remove());
  return project;
}

async function launched(project, ...args) {
  const host = await launch(['--id', project.queue, ...args], { cwd: project.directory, env: project.env });
  onTestFinished(() => host.client.close());
  return host;
}

async function refusesAndStays(project, host) {
  await expect(host.call('file_write', { name: 'a', text: HUGE })).rejects.toThrow(
    /larger than \d+ MiB.*Nothing was run/,
  );
  expect((await host.call('file_write', { name: 'a', text: 'small' })).told.status).toBe('done');
  expect(project.read('world/a')).toBe('small');
}

test('on stdio it gets an error answer, and the next call runs', async () => {
  const project = newProject();
  await refusesAndStays(project, await launched(project));
});

test('on HTTP it gets an error answer, and the next call runs', async () => {
  const project = newProject();
  const port = await getPort({ host: '127.0.0.1' });
  const run = project.start(['mcp', '--http', '--port', String(port), '--id', project.queue]);
  await until(() => expect(run.stdout, run.stderr).toContain('Ctrl-C'));
  const requestInit = { headers: { authorization: `Bearer ${project.read('.takeback/mcp-token')}` } };
  const host = await connect(
    new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${port}/mcp`), { requestInit }),
  );
  onTestFinished(() => host.client.close());
  await refusesAndStays(project, host);
});

test('the proxy outlives such a message in either direction', async () => {
  const project = newProject();
  const { client } = await launched(project, '--', process.execPath, example('notes-server.js'), 'notes');
  const call = (name, args) => client.callTool({ name, arguments: args }, { timeout: 120_000 });
  await expect(call('write_note', { id: 'a', text: HUGE })).rejects.toThrow(/larger than 64 MiB/);
  expect(project.read('notes/a.txt')).toBe(null);

  writeFileSync(project.path('notes/big.txt'), HUGE);
  project.write('notes/small.txt', 'hello');
  await expect(call('read_note', { id: 'big' })).rejects.toThrow(/the answer is larger than 64 MiB/);
  expect((await call('read_note', { id: 'small' })).structuredContent).toMatchObject({ text: 'hello' });
});

test('the answer has the id of the request, wherever it stands and however the line is cut', async () => {
  const params = { id: 'inner', text: `"}]\\${'é'.repeat(100)}\\`, list: [{ id: 0 }] };
  const lines = [
    { id: 1, method: 'm', params },
    { id: 2, method: 'short' },
    { method: 'm', params, id: 'a"}' },
    { method: 'notifications/m', params },
    { id: 3, result: params },
  ].map((message) => `${JSON.stringify(message)}\n`);
  const bytes = Buffer.from(lines.join(''));
  for (const size of [1, 7, bytes.length]) {
    const chunks = [];
    for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
    const read = await Readable.from(linesWithin(chunks, 100)).toArray();
    const envelopes = read.filter((line) => line instanceof Envelope);
    expect(read.filter((line) => typeof line === 'string')).toEqual([lines[1]]);
    expect(envelopes.map((each) => each.standIn(100)?.id)).toEqual([undefined, undefined, undefined, 3]);
    const ids = envelopes.map((each) => each.refusal(100).id);
    expect(ids).toEqual([1, 'a"}', undefined, undefined]);
  }
});
