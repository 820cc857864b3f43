// `takeback drill` reaches a plain Temporal worker through the server.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, inject, onTestFinished, test } from 'vitest';
import { linesOf, warehouseWorker } from '../../support/activities/warehouse.js';
import { folder } from '../../support/drill/files.js';
import { serve, unique } from '../../support/harness.js';

const MAIN = fileURLToPath(new URL('../../../dist/apps/cli/main.js', import.meta.url));

test('finds that the activity does not deduplicate by its key', { timeout: 120_000 }, async () => {
  const { address, namespace } = inject('temporal');
  const [taskQueue, warehouse] = [unique('drill'), unique('warehouse')];
  const { directory, at } = folder({
    'plan.json': JSON.stringify([{ id: 'a', tool: 'reserve', args: { sku: 'a' } }]),
    'takeback.config.js': `import { activityTool } from 'takeback';
      const reserve = activityTool({
        name: 'reserve', reversibility: 'compensable', idempotency: 'key', taskQueue: '${warehouse}',
        activity: 'reserve', undoActivity: 'release', snapshotActivity: 'count',
      });
      export default { tools: [reserve], taskQueue: '${taskQueue}' };`,
  });
  await serve({ tools: [], taskQueue });
  const worker = await warehouseWorker({ address, namespace, taskQueue: warehouse, file: at('stock') });
  onTestFinished(() => worker.stop());

  const env = { ...process.env, FORCE_COLOR: '0', TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  const { code, stdout, stderr } = await promisify(execFile)(process.execPath, [MAIN, 'drill', 'plan.json'], {
    cwd: directory,
    env,
  }).catch((error) => error);
  expect(stdout, stderr).toMatch(/^a +reserve +ok +ok +DIFFERS +DIFFERS/m);
  expect(stdout).toContain("claims idempotency 'key', but run does not pass `key` on");
  expect(code).toBe(5);
  expect(linesOf(at('stock')).slice(0, 2)).toEqual([
    expect.stringMatching(/^reserve a/),
    expect.stringMatching(/^release a/),
  ]);
});
