// A real server behind `takeback mcp -- COMMAND` with no config, and the official client in front of it.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, inject } from 'vitest';
import { launch } from './host.js';

export const scriptOf = (path) => fileURLToPath(new URL(`../../../node_modules/${path}`, import.meta.url));

/** Each path's mode and content. An undo may give a restored file a new time, so that builds see the change. */
export const withoutTimes = (files) =>
  Object.entries(files).map(([path, entry]) => [path, entry.replace(/ \d+ /, ' ')]);

/** The caller closes it. */
export async function proxied(command, more) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'takeback-contract-')));
  const { address, namespace } = inject('temporal');
  const places = { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace, TAKEBACK_DATA_DIR: join(base, 'data') };
  const host = await launch(['--id', base.split(/[\\/]/).at(-1), '--', ...command], {
    cwd: base,
    env: { ...process.env, ...more, ...places },
  });

  /** A slow call answers "in progress" first. */
  async function call(name, args) {
    const answer = await host.call(name, args);
    while (answer.told.status === 'in-progress')
      answer.told = (await host.call('action_status', { id: answer.told.action })).told;
    return answer;
  }
  async function expecting(status, name, args) {
    const answer = await call(name, args);
    expect(answer.told.status, `${JSON.stringify(args)}: ${answer.told.message}`).toBe(status);
    return answer;
  }

  return {
    client: host.client,
    expecting,
    /** Each call changes the world, and each undo, last first, gives the world that its call met. */
    async undoes(observe, ...calls) {
      const worlds = [];
      for (const [name, args] of calls) {
        worlds.push(await observe());
        await expecting('done', name, args);
        expect(await observe(), JSON.stringify(args)).not.toEqual(worlds.at(-1));
      }
      for (const world of worlds.reverse()) {
        await expecting('undone', 'undo_last_action');
        expect(await observe()).toEqual(world);
      }
    },
    /** The call waits for an operator. It is then withdrawn. */
    async asks(name, args) {
      const { told } = await expecting('awaiting-approval', name, args);
      await call('undo_last_action');
      return told;
    },
    async close() {
      await host.client.close();
      rmSync(base, { recursive: true, force: true });
    },
  };
}
