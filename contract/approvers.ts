// The config's `approvers`, and the roles that a tool asks of them.
import { type Check, fields, is, isLine, named } from './checks.js';
import type { Fault } from './errors.js';
import { faultAt } from './plan/faults.js';
import { didYouMean } from './suggest.js';
import { excerpt, personOf } from './text.js';
import type { Tool } from './tool.js';

export interface Approver {
  /** The public key that `takeback approver` prints. It is no secret. */
  key: string;
  roles?: string[];
}

export type Approvers = Record<string, Approver>;

export const PUBLIC_KEY_PREFIX = 'ed25519:';
/** The last character holds four bits, so no key can be spelled in two ways. */
const PUBLIC_KEY = new RegExp(`^${PUBLIC_KEY_PREFIX}[\\w-]{42}[AEIMQUYcgkosw048]$`);

export function isApproverName(name: unknown): name is string {
  return isLine(name) && name === name.trim() && personOf(name) !== '';
}

/** Why `by` may not decide about this agent, if it is the agent's own name. */
export function whyOwnName(by: string | undefined, agent: string | undefined): string | undefined {
  if (by === undefined || agent === undefined || personOf(by) !== personOf(agent)) return undefined;
  return `${excerpt(by, 60)} is the agent's own name, and an agent cannot decide for itself; a person with the same name must give another, such as their full name (--by NAME)`;
}

const areRoles = (value: unknown): boolean => Array.isArray(value) && value.every(isLine);

const checkEach = named(
  fields(
    {
      // What stands here by mistake may be the private key, so it is never echoed.
      key: (value, path) =>
        typeof value === 'string' && PUBLIC_KEY.test(value)
          ? []
          : [faultAt(path, `expected the public key that \`takeback approver\` prints, "${PUBLIC_KEY_PREFIX}…"`)],
      roles: is('a list of roles', areRoles),
    },
    ['key'],
  ),
);

export const checkApprovers: Check = (value, path) => {
  const faults = checkEach(value, path);
  if (faults.length > 0) return faults;
  const entries = Object.entries(value as Approvers);
  if (entries.length === 0) return [faultAt(path, 'it names nobody; add one with `takeback approver NAME`')];
  return entries.flatMap(([name, { key }], index) => {
    if (!isApproverName(name))
      return [faultAt([...path, name], 'expected a name of one line, with no space around it')];
    const [twin] =
      entries.slice(0, index).find(([other, theirs]) => theirs.key === key || personOf(other) === personOf(name)) ?? [];
    const why = 'so one person could approve as two; give each person one entry and a key of their own';
    return twin === undefined ? [] : [faultAt([...path, name], `it has the name or key of ${excerpt(twin)}, ${why}`)];
  });
};

export const checkRoles: Check = is(
  'a role, or a list of one or more',
  (value) => isLine(value) || (areRoles(value) && (value as string[]).length > 0),
);

export function rolesOf({ approvers }: Tool): string[] | undefined {
  return approvers === undefined ? undefined : [approvers].flat();
}

export function holdsRole({ roles = [] }: Approver, wanted: string[] | undefined): boolean {
  return wanted?.some((role) => roles.includes(role)) ?? true;
}

/** A gate that nobody could pass is a fault of the config. */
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
