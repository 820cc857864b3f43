import type { Rule } from './config.js';

/** The rules that name `tool`. A rule that is a function names none. */
export function namingRules(rules: Record<string, Rule>, tool: string): string[] {
  return Object.entries(rules)
    .filter(([, rule]) => [rule].flat().includes(tool))
    .map(([name]) => name);
}
