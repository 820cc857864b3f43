import type { Repair } from '../../../contract/ledger/ledger.js';
import { oneLine, shellWord } from '../../../contract/common/text.js';
import { cyan } from './style.js';

let config: string | undefined;

/** Makes every printed command carry the `--config` that this one was given. */
export function carryConfig(path: string | undefined): void {
  config = path;
}

/** A command to paste into a POSIX shell. `operand` is a saga's id or a plan's file. */
export function plainCommand(name: string, operand?: string, ...flags: string[]): string {
  // Under npx, the shell that the command is pasted into has no `takeback` on its PATH.
  const program = process.env.npm_command === 'exec' ? ['npx', 'takeback'] : ['takeback'];
  const options = config === undefined ? flags : [...flags, '--config', config];
  const operands = operand === undefined ? [] : [operand];
  const words = operand?.startsWith('-') ? [...options, '--', operand] : [...operands, ...options];
  return oneLine([...program, name, ...words].map(shellWord).join(' '));
}

export function command(...words: Parameters<typeof plainCommand>): string {
  return cyan(plainCommand(...words));
}

export function repairCommand(
  id: string,
  step: string | undefined,
  { action, as, force, takesResult }: Repair,
  signer?: string[],
): string {
  return command(
    action,
    id,
    ...(step === undefined ? [] : ['--step', step]),
    ...(as ? ['--as', as] : []),
    ...(force ? ['--force'] : []),
    ...(takesResult ? ['--result', 'JSON'] : []),
    ...(action === 'resolve' ? [...(signer ?? ['--by', 'NAME']), '--reason', 'TEXT'] : (signer ?? [])),
  );
}
