// Edits and corrections through the CLI, on a real server with approvers.
import { randomBytes } from 'node:crypto';
import { createCredential } from 'takeback/operator';
import { afterEach, beforeEach, expect, inject, test } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { newNamespace } from '../../support/console/support.js';

const PIN = 'pin-7731-secret';
let project;
const entry = new URL('../../../dist/contract/index.js', import.meta.url).href;

beforeEach(async () => {
  project = new Project({ address: inject('temporal').address, config: false });
  const { credential, key } = createCredential('Ana');
  // Other tests list the shared namespace, and do not have this key.
  project.env.TEMPORAL_NAMESPACE = (await newNamespace()).namespace;
  project.env.TAKEBACK_ENCRYPTION_KEYS = `k1:${randomBytes(32).toString('base64')}`;
  project.write('ana.json', JSON.stringify(credential));
  project.write(
    'takeback.config.mjs',
    `import { rmSync, writeFileSync } from 'node:fs';
    import { defineTool, z } from ${JSON.stringify(entry)};
    const pay = defineTool({
      name: 'pay',
      input: z.object({ cents: z.number().int(), pin: z.string() }),
      secrets: ['pin'],
      reversibility: 'irreversible',
      idempotency: 'key',
      guards: { positive: ({ args }) => args.cents <= 0 && 'it must be more than nothing' },
      run: ({ args }) => writeFileSync('paid', JSON.stringify(args)),
    });
    const book = defineTool({
      name: 'book',
      output: z.object({ file: z.string() }),
      reversibility: 'compensable',
      idempotency: 'none',
      run() {
        writeFileSync('booked', 'yes');
        throw new Error('the line went dead');
      },
      undo: ({ result }) => rmSync(result.file),
    });
    export default { tools: [pay, book], approvers: { Ana: { key: ${JSON.stringify(key)} } } };`,
  );
  await project.startWorker();
});
afterEach(() => project.remove());

const SIGNED = ['--credential', 'ana.json', '--by', 'Ana'];
const start = async (step) => (await project.json(['run', '-'], { input: JSON.stringify({ steps: [step] }) })).document;

test('a signed edit runs with its secret, and a refused one leaves the gate open', async () => {
  const { id, gates } = await start({ id: 'pay', tool: 'pay', args: { cents: 900, pin: PIN } });
  const edit = (cents) =>
    project.run([
      'approve',
      id,
      '--gate',
      gates[0].code,
      ...SIGNED,
      '--args',
      JSON.stringify({ cents, pin: '[redacted]' }),
    ]);
  expect((await edit(0)).stderr).toMatch(/stays open.*more than nothing/s);
  expect(project.read('paid')).toBeNull();

  const edited = await edit(500);
  expect(edited.code, edited.stderr).toBe(0);
  expect(JSON.parse(project.read('paid'))).toEqual({ cents: 500, pin: PIN });
  const { stdout } = await project.run(['show', id]);
  expect(stdout).toMatch(/cents 500.*edited by Ana; it was: .*cents 900/);
  expect(stdout).toMatch(/edited and approved by Ana.*signed/);
  expect(stdout).not.toContain(PIN);
});

test('a wrong resolve is corrected after the saga has ended, and what is left is undone', async () => {
  const { id } = await start({ id: 'book', tool: 'book' });
  const resolve = (...flags) =>
    project.json(['resolve', id, '--step', 'book', ...SIGNED, '--reason', 'seen', ...flags]);
  expect((await resolve('--as', 'not-happened')).document).toMatchObject({ status: 'undone', remaining: [] });

  const correction = ['--corrects', 'not-happened', '--as', 'happened'];
  expect((await resolve(...correction)).document.error.message).toContain('the undo of book needs its result');
  const { document } = await resolve(...correction, '--result', '{"file": "booked"}');
  expect(document).toMatchObject({ status: 'partly-undone', remaining: [{ step: 'book', certain: true }] });
  expect(document.decisions).toMatchObject([{ as: 'not-happened' }, { corrects: 'not-happened', signed: true }]);
  expect(project.read('booked')).toBe('yes');

  expect((await project.json(['undo', id])).document).toMatchObject({ status: 'undone', remaining: [] });
  expect(project.read('booked')).toBeNull();
});
