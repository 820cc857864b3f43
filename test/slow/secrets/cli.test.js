import { expect, onTestFinished, test } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { canary, filesIn, leaks, newKey } from '../../support/secrets/search.js';
import { mailOfToken, vault } from '../../support/secrets/vault.js';

test(
  "no command prints a secret, and the embedded server's files hold none under the config's key",
  { timeout: 180_000 },
  async () => {
    const project = new Project({ config: false });
    onTestFinished(() => project.remove());
    const world = vault(project.path('world.json'));
    const configure = (encryptionKeys) =>
      project.write(
        'takeback.config.mjs',
        `import { vault } from ${JSON.stringify(new URL('../../support/secrets/vault.js', import.meta.url))};
      export default { tools: vault(${JSON.stringify(project.path('world.json'))}).tools, encryptionKeys: ${JSON.stringify(encryptionKeys)} };`,
      );
    const key = newKey('a');
    configure(key);
    const password = canary();
    const steps = [{ tool: 'user.password', args: { user: 'ana', password } }, ...mailOfToken('a'.repeat(20_000))];
    project.write('plan.json', JSON.stringify({ id: 'onboard', goal: `Give Ana ${password}`, steps }));
    const said = [];
    async function run(args, env) {
      const { code, stdout, stderr } = await project.run(args, { env: { TAKEBACK_LOG_LEVEL: 'info', ...env } });
      said.push(stdout, stderr);
      return { code, stdout, stderr };
    }

    expect(await run(['run', 'plan.json'])).toMatchObject({
      code: 4,
      stdout: expect.stringContaining('Use [redacted] soon'),
    });
    const { gates, steps: shown } = JSON.parse((await run(['show', 'onboard', '--whole', '--json'])).stdout);
    expect(shown[1].result).toMatchObject({ token: '[redacted]', padding: 'p'.repeat(20_000) });

    world.change(({ passwords }) => (passwords.ana = canary()));
    const rejected = await run([
      'reject',
      'onboard',
      '--gate',
      gates[0].code,
      '--by',
      'Bo',
      '--reason',
      'no',
      '--json',
    ]);
    expect(JSON.parse(rejected.stdout).stuck.cause).toBe('conflict');
    expect(world.read().tokens).toEqual([]);

    configure(undefined);
    expect(await run(['show', 'onboard'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('add that key to TAKEBACK_ENCRYPTION_KEYS'),
    });
    const stuck = await run(['show', 'onboard', '--attempts'], { TAKEBACK_ENCRYPTION_KEYS: key });
    expect(stuck.stdout).toContain('Stuck (conflict)');

    expect(leaks([said, filesIn(project.path('.takeback'))])).toEqual([]);
    expect(said.join()).toContain('minted [redacted]');
  },
);
