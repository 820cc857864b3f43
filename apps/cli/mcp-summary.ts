// What `takeback mcp` says about each server as it starts.
import { oneLine, plural } from '../../contract/common/text.js';
import type { Tool } from '../../contract/tool.js';

function kindOf({ reversibility }: Tool): 'undoable' | 'asks' | 'reads' | 'varies' {
  if (typeof reversibility === 'function') return 'varies';
  if (reversibility === 'read') return 'reads';
  return reversibility === 'staged' || reversibility === 'compensable' ? 'undoable' : 'asks';
}

const ADVICE = {
  command:
    'If they change only one folder, add --checkpoint DIR --undoable PATTERNS. Otherwise draft a contract with `takeback init --mcp -- COMMAND`, and add --contract FILE.',
  url: 'Draft a contract with `takeback init --mcp --url URL`, and add --contract FILE.',
  config: 'Give the server a `contract` in the config. `takeback init --mcp` drafts one.',
};

/** `from` is how the server was given, which decides the advice. */
export function summaryOf(name: string, tools: Tool[], from: keyof typeof ADVICE): string[] {
  const count = (kind: ReturnType<typeof kindOf>): number => tools.filter((tool) => kindOf(tool) === kind).length;
  // A contract that decides by the call, such as git's, may have no tool that is undoable whatever its arguments.
  const byCall = count('varies') > 0;
  const counts = [
    ...(count('undoable') > 0 || !byCall ? [`${count('undoable')} undoable`] : []),
    ...(byCall ? [`${count('varies')} undoable where the call allows it (any other write asks for approval)`] : []),
    `${count('asks')} with no undo (a call asks for approval)`,
    `${count('reads')} read-only`,
  ];
  return [
    oneLine(`takeback: ${name} has ${plural(tools.length, 'tool')}: ${counts.join(', ')}.`),
    ...(count('asks') > 0 && !byCall ? [`takeback: You can give more tools an undo. ${ADVICE[from]}`] : []),
  ];
}
