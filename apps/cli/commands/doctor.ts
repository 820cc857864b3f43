import type { Finding } from '../../../contract/catalog/diagnosis.js';
import { oneLine } from '../../../contract/common/text.js';
import { diagnose } from '../diagnose.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { cyan, dim, green, indent, pad, red, yellow } from '../render/style.js';
import type { Options } from '../session.js';

const MARKS = { ok: green('✓'), warning: yellow('!'), failed: red('✗'), skipped: dim('-') };
const NAME_WIDTH = 19;

export default async function doctor(options: Options): Promise<number> {
  const checks: Finding[] = [];
  for await (const check of diagnose(options)) {
    checks.push(check);
    const [first, ...rest] = check.detail.split('\n').map(oneLine);
    if (check.next) rest.push(cyan(oneLine(check.next)));
    print(`${MARKS[check.state]} ${pad(`${check.name} `, NAME_WIDTH)}${first}`, indent(rest, NAME_WIDTH + 2));
  }
  const ok = checks.every(({ state }) => state !== 'failed');
  printJson({ ok, checks });
  return ok ? EXIT.ok : EXIT.failed;
}
