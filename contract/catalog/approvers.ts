// The config's `approvers`, and the roles that tools require.
import type { Fault } from '../errors.js';
import { faultAt } from '../plan/faults.js';
import { didYouMean } from '../common/suggest.js';
import { excerpt, isLine, personOf } from '../common/text.js';
import type { Tool } from '../tool.js';

export interface Approver {
  /** The public key that `takeback approver` prints. It is no secret. */
  key: string;
  roles?: string[];
}

export type Approvers = Record<string, Approver>;

export const PUBLIC_KEY_PREFIX = 'ed25519:';
/** The last character holds four bits, so no key can be spelled in two ways. */
export const PUBLIC_KEY = new RegExp(`^${PUBLIC_KEY_PREFIX}[\\w-]{42}[AEIMQUYcgkosw048]$`);

export function isApproverName(name: unknown): name is string {
  return isLine(name) && name === name.trim() && personOf(name) !== '';
}

/** Why `by` may not decide about this agent, if it is the agent's own name. */
export function whyOwnName(by: string | undefined, agent: string | undefined): string | undefined {
  if (by === undefined || agent === undefined || personOf(by) !== personOf(agent)) return undefined;
  return `${excerpt(by, 60)} is the agent's own name, and an agent cannot decide for itself; a person with the same name must give another, such as their full name (--by NAME)`;
}

/** Each person needs one entry and one key, or they could approve as two. */
export function approverFaults(approvers: Approvers | undefined): Fault[] {
  const entries = Object.entries(approvers ?? {});
  if (approvers && entries.length === 0)
    return [faultAt(['approvers'], 'it names nobody; add one with `takeback approver NAME`')];
  return entries.flatMap(([name, { key }], index) => {
    const at = ['approvers', name];
    if (!isApproverName(name)) return [faultAt(at, 'expected a name of one line, with no space around it')];
    const [duplicate] =
      entries.slice(0, index).find(([other, theirs]) => theirs.key === key || personOf(other) === personOf(name)) ?? [];
    const why = 'so one person could approve as two; give each person one entry and a key of their own';
    return duplicate === undefined ? [] : [faultAt(at, `it has the name or key of ${excerpt(duplicate)}, ${why}`)];
  });
}

export function rolesOf({ approvers }: Tool): string[] | undefined {
  return approvers === undefined ? undefined : [approvers].flat();
}

export function holdsRole({ roles = [] }: Approver, wanted: string[] | undefined): boolean {
  return wanted?.some((role) => roles.includes(role)) ?? true;
}

/** The tools whose gates nobody could approve. */
export function roleFaults(approvers: Approvers | undefined, tools: ReadonlyMap<string, { tool: Tool }>): Fault[] {
  const people = Object.values(approvers ?? {});
  const known = people.flatMap(({ roles = [] }) => roles);
  return [...tools.values()].flatMap(({ tool }): Fault[] => {
    const roles = rolesOf(tool);
    const fault = (message: string): Fault[] => [{ path: 'approvers', message: `${tool.name} ${message}` }];
    const able = people.filter((person) => holdsRole(person, roles)).length;
    if (roles && able === 0) {
      const hint = approvers
        ? didYouMean(roles[0] ?? '', known)
        : '; add one with `takeback approver NAME --role ROLE`';
      return fault(`asks for the role ${roles.join(' or ')}, which no approver has${hint}`);
    }
    return approvers && able < 2 && tool.reversibility === 'catastrophic'
      ? fault('is catastrophic and takes two people, but only one may approve it; add another')
      : [];
  });
}
