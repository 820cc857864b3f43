import { buildCatalog } from '../../../contract/catalog/catalog.js';
import { TakebackError } from '../../../contract/errors.js';
import { readIdentity } from '../../../contract/protocol/identity.js';
import { checkPlan, redactPlan } from '../../../contract/plan/check.js';
import { oneLine, plural } from '../../../contract/common/text.js';
import { loadConfig } from '../../../workers/load-config.js';
import { EXIT } from '../exit.js';
import { contextFlag, planFaults, readPlanBytes } from '../input.js';
import { print, printJson } from '../output.js';
import { faultLines, section } from '../render/ledger.js';
import { green, paragraphs, red } from '../render/style.js';
import type { Options } from '../session.js';

interface CheckOptions extends Options {
  agent?: string;
  user?: string;
  context?: string;
}

export default async function check({ agent, user, ...options }: CheckOptions, path: string): Promise<number> {
  const context = contextFlag(options);
  const { identity, faults: unusable } = readIdentity({ agent, user, context });
  if (unusable.length > 0)
    throw new TakebackError('usage', 'Correct --agent, --user or --context.', { faults: unusable });
  const catalog = buildCatalog((await loadConfig(options.config)).config);
  const checked = await readPlanBytes(path).then(
    async (bytes) => redactPlan(await checkPlan(bytes, catalog, identity), catalog),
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
