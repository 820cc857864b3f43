// MCP clients share one saga, and "undo that" in one session must not take back another's action.
import { afterAll, expect, inject, test } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { launch } from '../../support/mcp/host.js';

const project = new Project({ address: inject('temporal').address, config: false });
project.write(
  'takeback.config.mjs',
  `import { rmSync, writeFileSync } from 'node:fs';
  export default {
    tools: [{
      name: 'touch',
      reversibility: 'compensable',
      run: ({ args }) => writeFileSync(args.name, 'x'),
      undo: ({ args }) => rmSync(args.name),
    }],
  };`,
);
afterAll(() => project.remove());

async function inSession(options, work) {
  const args = ['--config', 'takeback.config.mjs', '--id', `${project.queue}-sessions`];
  const host = await launch(args, { cwd: project.directory, env: project.env }, options);
  await work(async (name, given) => (await host.call(name, given)).told).finally(() => host.client.close());
}

test(
  "a new session undoes its own action, and is offered the last session's, with its age",
  { timeout: 240_000 },
  async () => {
    const exist = () => ['call', 'plan', 'own'].filter((name) => project.read(name) !== null);
    await inSession({}, async (call) => {
      await call('touch', { name: 'call' });
      await call('run_plan', { steps: [{ tool: 'touch', args: { name: 'plan' } }] });
      await call('run_plan', { steps: [{ tool: 'touch', args: { name: 'own' } }] });
      expect([(await call('undo_last_action')).status, exist()]).toEqual(['undone', ['call', 'plan']]);
    });
    await inSession({ versionNegotiation: { mode: { pin: '2026-07-28' } } }, async (call) => {
      for (const tool of ['run_plan', 'touch']) {
        const before = exist();
        const told = await call('undo_last_action');
        expect(told).toMatchObject({
          status: 'not-undone',
          candidates: [{ tool, age: expect.stringMatching(/second|minute/) }],
        });
        expect(exist()).toEqual(before);
        expect((await call('undo_action', { id: told.candidates[0].step })).status).toBe('undone');
      }
      await call('touch', { name: 'own' });
      expect([(await call('undo_last_turn')).message, exist()]).toEqual([
        expect.stringContaining('only the latest action'),
        [],
      ]);
      expect([(await call('redo_action')).status, exist()]).toEqual(['done', ['own']]);
      expect([(await call('undo_last_action')).status, exist()]).toEqual(['undone', []]);
    });
  },
);
