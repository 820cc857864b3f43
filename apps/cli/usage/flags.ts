import { type Command, InvalidArgumentError, Option } from 'commander';

/** A command's file. It is given the parsed flags, then the operands, and returns the exit code. */
type Load = () => Promise<{ default: (options: never, operand: never, operands: never) => number | Promise<number> }>;

export type Add = (usage: string, description: string, load: Load) => Command;

export const wholeNumber = (most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
};

export const limit = (): Option =>
  new Option('--limit <count>', 'the most to show').argParser(wholeNumber(10_000)).default(50);

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const credential = (): Option =>
  new Option(
    '--credential <file>',
    "an approver's credential, which signs the decision (default: $TAKEBACK_CREDENTIAL)",
  );

/** Only the CLI reads the variable: a host that inherits it cannot sign through the SDK. */
export function credentialFile(options: { credential?: string }): string | undefined {
  return options.credential ?? (process.env.TAKEBACK_CREDENTIAL || undefined);
}

export const GATE_ORDERS = ['deadline', 'age', 'tier', 'agent', 'tool'] as const;
