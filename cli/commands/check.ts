import { buildCatalog } from '../../contract/catalog.js';
import { checkPlan } from '../../contract/plan/check.js';
import { oneLine, plural } from '../../contract/text.js';
import { loadConfig } from '../../workers/load-config.js';
import { EXIT } from '../exit.js';
import { planFaults, readPlanBytes } from '../input.js';
import { print, printJson } from '../output.js';
import { faultLines, section } from '../render/ledger.js';
import { green, paragraphs, red } from '../render/style.js';
import type { Options } from '../session.js';

export default async function check(options: Options, path: string): Promise<number> {
  const catalog = buildCatalog((await loadConfig(options.config)).config);
  const checked = await readPlanBytes(path).then(
    (bytes) => checkPlan(bytes, catalog),
    (error) => ({ steps: [], faults: planFaults(error), warnings: [] }),
  );
  const { steps, faults, warnings } = checked;
  const valid = faults.length === 0;
  const name = path === '-' ? 'The plan' : oneLine(path);
  printJson({ valid, ...checked });
  print(
    paragraphs(
      [valid ? `${name} is ${green('valid')}: ${plural(steps.length, 'step')}.` : `${name} is ${red('invalid')}.`],
      section('Faults', faultLines(faults)),
      section('Warnings', faultLines(warnings)),
    ),
  );
  return valid ? EXIT.ok : EXIT.usage;
}
