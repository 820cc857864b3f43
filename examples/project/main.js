// An agent deletes a project once the user has said yes, and brings it back on "undo that".
import { existsSync, mkdirSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { embed } from 'takeback/embedded';
import { workspace } from 'takeback/workspace';

const directory = mkdtempSync(join(tmpdir(), 'takeback-project-'));
const root = join(directory, 'projects');
const apollo = join(root, 'apollo');
mkdirSync(join(apollo, 'notes'), { recursive: true });
writeFileSync(join(apollo, 'notes', 'launch.md'), '# Launch on Monday\n');
writeFileSync(join(apollo, 'deploy.sh'), '#!/bin/sh\necho deployed\n', { mode: 0o755 });

const onDisk = () => (existsSync(apollo) ? readdirSync(apollo, { recursive: true }).sort().join(', ') : 'nothing');
const say = ({ message }) => console.log(`${message}\nOn disk: ${onDisk()}`);

const input = createInterface({ input: process.stdin });
const lines = input[Symbol.asyncIterator]();
/** Whether the user says `words`. So that the example runs unattended, an empty line or no input counts as that. */
async function userSays(words) {
  process.stdout.write(`\n[${words}] > `);
  const { value = '' } = await lines.next();
  if (!process.stdin.isTTY) console.log(value || words);
  return words.startsWith(value.trim().toLowerCase());
}

const tools = [workspace({ root, cacheDir: join(directory, 'cache') }).deleteTree({ confirm: true })];
const takeback = await embed({ tools, taskQueue: `project-${process.pid}` }, { directory });
try {
  const live = await takeback.open(`project-${Date.now()}`, { agent: 'assistant', user: 'u_17' });
  console.log(`The projects are in ${root}\n\n> Delete the project apollo.`);
  const asked = await live.call('workspace.delete_tree', { path: 'apollo' });
  say(asked);

  // The application answers this gate for the user. The model cannot.
  if (await userSays('yes')) await live.confirm(asked.gate.code, { by: 'u_17' });
  else await live.decline(asked.gate.code);
  const step = await live.wait(asked.id);
  say(step);

  if (step.state === 'confirmed' && (await userSays('undo that'))) say(await live.undo());
  await live.close();
} finally {
  input.close();
  await takeback.disconnect();
}
