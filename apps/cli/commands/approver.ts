import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { createCredential } from '../../../client/operator/credential.js';
import { messageOf, TakebackError } from '../../../contract/errors.js';
import { oneLine } from '../../../contract/common/text.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';

export default function approver({ role: roles, out }: { role?: string[]; out?: string }, name: string): number {
  const { credential, key } = createCredential(name);
  // Outside the project, where an agent's file tools and version control do not reach.
  const home = process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
  const file = resolve(out ?? join(home, 'takeback', 'approvers', `${encodeURIComponent(name)}.json`));
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, `${JSON.stringify(credential, null, 2)}\n`, { flag: 'wx', mode: 0o600 });
  } catch (error) {
    const why = (error as NodeJS.ErrnoException).code === 'EEXIST' ? 'it is already there' : messageOf(error);
    throw new TakebackError('usage', `${file} was not written: ${why}. Name another file with --out.`);
  }
  const entry = `${JSON.stringify(name)}: { key: "${key}"${roles ? `, roles: ${JSON.stringify(roles)}` : ''} },`;
  print(
    oneLine(`Wrote ${file}. Keep it from every agent.`),
    'To sign with it, give it as --credential or in TAKEBACK_CREDENTIAL.',
    '',
    "Add this to `approvers` in the workers' config, and restart them:",
    oneLine(`  ${entry}`),
  );
  printJson({ name, key, roles: roles ?? [], file });
  return EXIT.ok;
}
