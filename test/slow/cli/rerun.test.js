// A plan with no id, run again after its first run was interrupted.
import { expect, inject, onTestFinished, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';

const EMBEDDED = new URL('../../../dist/apps/embed/index.js', import.meta.url);

function setUp() {
  const project = new Project({ address: inject('temporal').address });
  onTestFinished(() => project.remove());
  const plan = project.plan(['file.write', 'until.released'], { id: undefined });
  const isHeld = () => until(() => expect(project.read(`${plan.paths[1]}.started`)).toBe('x'));
  return { project, plan, isHeld, release: () => project.write(`${plan.paths[1]}.released`, 'x') };
}

test(
  '`run` after Ctrl-C attaches and says so, and runs the plan anew once it has finished',
  { timeout: 180_000 },
  async () => {
    const { project, plan, isHeld, release } = setUp();
    await project.startWorker();
    const first = project.start(['run', plan.file]);
    await isHeld();
    first.child.kill('SIGINT');
    expect((await first.done).code).toBe(130);

    const second = project.start(['run', plan.file]);
    await until(() => expect(second.stdout, second.stderr).toContain('Attached to an unfinished run of the same plan'));
    release();
    expect([(await second.done).code, plan.world()]).toEqual([0, ['x', 'x']]);

    const third = await project.run(['run', plan.file]);
    expect([third.code, third.stdout.includes('Attached'), plan.world()[1]]).toEqual([0, false, 'xx']);
  },
);

test(
  'a script attaches even if the saga finishes while the script is getting to its start',
  { timeout: 180_000 },
  async () => {
    const { project, plan, isHeld, release } = setUp();
    project.write(
      'script.mjs',
      `import { readFileSync } from 'node:fs';
    import { embed } from '${EMBEDDED}';
    import config from './takeback.config.mjs';
    const takeback = await embed(config);
    console.log('ready');
    await takeback.get(process.argv[2]).wait({ until: 'end' });
    const saga = await takeback.start(readFileSync('${plan.file}'));
    console.log(JSON.stringify({ id: saga.id, attached: saga.attached }));
    await saga.wait();
    await takeback.disconnect();`,
    );
    await project.startWorker();
    const first = project.start(['run', plan.file, '--json']);
    await isHeld();
    first.child.kill('SIGINT');
    const { id } = JSON.parse((await first.done).stdout);

    const second = project.spawn(process.execPath, ['script.mjs', id]);
    await until(() => expect(second.stdout).toContain('ready'));
    release();
    await second.done;
    expect(JSON.parse(second.stdout.trim().split('\n').at(-1)), second.stderr).toEqual({ id, attached: true });
    expect(plan.world()).toEqual(['x', 'x']);
  },
);
