// `takeback mcp -- COMMAND` with no config, on stdio and the embedded server. The tests run in order, on one saga.
import { mkdirSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { isRunning, readOwner } from '../../../dist/platform/server/lease.js';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { Project, until } from '../../support/cli/project.js';
import { example, launch } from '../../support/mcp/host.js';

describe('a wrapped server', { timeout: 180_000 }, () => {
  const project = new Project({ config: false });
  project.env.TAKEBACK_DATA_DIR = project.path('data');
  const server = [process.execPath, example('notes-server.js'), project.path('notes')];
  const args = ['--contract', example('notes.contract.js'), '--', ...server];
  let host, temporal, saga;

  beforeAll(async () => {
    temporal = await acquireServer({ directory: project.path('data'), port: 0, uiPort: 0 });
    host = await launch(args, { cwd: project.directory, env: project.env });
  });
  afterAll(async () => {
    await host?.client.close();
    await temporal?.release();
    const { pid, serverPid } = readOwner(project.path('data/.takeback')).owner;
    if (isRunning(pid)) process.kill(pid);
    await until(() => expect(isRunning(serverPid)).toBe(false));
    await project.remove();
  });

  test('reads, their errors, resources and prompts arrive unchanged', async () => {
    const { client } = host;
    expect(await client.callTool({ name: 'read_note', arguments: { id: 'a' } })).toEqual({
      content: [{ type: 'text', text: '{"text":null}' }],
      structuredContent: { text: null },
    });
    expect(await client.callTool({ name: 'read_note', arguments: { id: '!' } })).toMatchObject({ isError: true });
    expect((await client.readResource({ uri: 'notes://about' })).contents[0].text).toBe('Notes are plain text.');
    await expect(client.readResource({ uri: 'notes://none' })).rejects.toThrow(/notes:\/\/none/);
    expect((await client.getPrompt({ name: 'tidy', arguments: { id: 'a' } })).messages[0].content.text).toContain(
      'note a',
    );

    const tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
    expect(tools.read_note).toMatchObject({ annotations: { readOnlyHint: true }, outputSchema: { type: 'object' } });
    expect(tools.write_note.annotations).toMatchObject({ readOnlyHint: false, destructiveHint: false });
    expect(tools.publish_note.annotations).toMatchObject({ readOnlyHint: false, destructiveHint: true });
  });

  test('a write with no contract waits at one gate however often it is sent, and runs once approved', async () => {
    const written = await host.call('write_note', { id: 'a', text: 'one' });
    expect(written).toMatchObject({ structuredContent: { id: 'a' }, told: { status: 'done' } });
    const first = await host.call('publish_note', { id: 'a' });
    const again = await host.call('publish_note', { id: 'a' });
    expect(first.isError).toBeFalsy();
    expect(again.told).toMatchObject({ status: 'awaiting-approval', action: first.told.action });
    expect(project.read('notes/public.log')).toBeNull();

    const inbox = await until(async () => {
      const { stdout } = await project.run(['inbox']);
      expect(stdout).toContain('publish_note');
      return stdout;
    });
    saga = /mcp-notes-server-js-[\da-f]{8}/.exec(inbox)[0];
    const { gates } = (await project.json(['show', saga])).document;
    expect(gates).toHaveLength(1);
    const approved = await project.run(['approve', saga, '--gate', gates[0].code, '--by', 'ann']);
    expect(approved.code, approved.stderr).toBe(0);
    await until(() => expect(host.logs).toMatchObject([{ status: 'done', action: first.told.action }]));
    expect((await host.call('read_note', { id: 'a' })).told.updates).toMatchObject([{ status: 'done' }]);
    expect(project.read('notes/public.log')).toBe('one\n');
  });

  test('after a restart in another folder it can still undo, and meanwhile a command says what is not running', async () => {
    await host.call('write_note', { id: 'b', text: 'two' });
    await host.client.close();
    const refused = await project.run(['undo', saga, '--by', 'ann']);
    expect(refused.stderr).toContain('`takeback mcp` process of this saga is not running');
    mkdirSync(project.path('elsewhere'));
    host = await launch(args, { cwd: project.path('elsewhere'), env: project.env });
    await host.call('undo_action', { description: 'note b' });
    await until(() => expect(project.read('notes/b.txt')).toBeNull());
  });

  test('init drafts a contract that loads, and the handshake needs no Temporal', async () => {
    expect(JSON.parse((await project.run(['init', '--mcp', '--json', '--', ...server])).stdout).written).toEqual([
      'notes.contract.ts',
    ]);
    const env = { TAKEBACK_DATA_DIR: project.path('broken') };
    mkdirSync(project.path('broken'));
    project.write('broken/.takeback', 'a file, so that no server can start');
    const run = project.start(['mcp', '--contract', 'notes.contract.ts', '--', ...server], { env });
    const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'raw', version: '1' } };
    const requests = [
      { method: 'initialize', params },
      { method: 'tools/list' },
      { method: 'tools/call', params: { name: 'write_note', arguments: { id: 'c', text: 'x' } } },
      { method: 'tools/call', params: { name: 'action_status', arguments: { id: 'step-1' } } },
      { method: 'tools/call', params: { name: 'undo_last_action', _meta: { 'takeback/callId': 'u1' } } },
    ];
    for (const [id, request] of requests.entries()) {
      run.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...request })}\n`);
      await until(() => expect(run.stdout.split('\n'), run.stderr).toHaveLength(id + 2));
    }
    run.child.stdin.end();
    // The upstream server shares stderr, so this also waits for its exit.
    expect((await run.done).code).toBe(0);
    const [, listed, called, ...earlier] = run.stdout.trim().split('\n').map(JSON.parse);
    expect(listed.result.tools.map(({ name }) => name)).toContain('undo_last_action');
    expect(called.result._meta.takeback).toMatchObject({ status: 'stopped' });
    expect(earlier.map(({ result }) => result._meta.takeback.status)).toEqual(['unknown', 'unknown']);
    expect(project.read('notes/c.txt')).toBeNull();
  });
});
