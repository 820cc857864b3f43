// What each agent may call. Scopes apply to calls only, never to an undo or a lookup.
import type { Fault } from '../errors.js';
import { coversResource, matches, hasDotSegment } from './patterns.js';
import { faultAt, type Path } from '../plan/faults.js';
import { choices } from '../common/suggest.js';
import { clip, excerpt } from '../common/text.js';
import type { Tool } from '../tool.js';

export interface Grant {
  /** Tools' names. `*` stands for any run of characters. */
  tools: string[];
  /** With these, every resource of a call must match one, and a call that names no resource is refused. */
  resources?: string[];
  /** Must hold each of the tool's own `permissions`. */
  permissions?: string[];
  /** A time with its zone, such as `2030-01-31T18:00:00Z`. */
  expires?: string | Date;
}

/** By the agent's name. A call needs one grant that covers all of it. */
export type Scopes = Record<string, Grant | Grant[]>;

interface ScopedCall {
  agent: string | undefined;
  tool: Tool;
  /** Absent while they are not known. */
  resources?: string[];
}

function grantsIn(scopes: Scopes | undefined): [Grant, Path][] {
  return Object.entries(scopes ?? {}).flatMap(([agent, scope]): [Grant, Path][] =>
    Array.isArray(scope)
      ? scope.map((grant, index) => [grant, ['scopes', agent, index]])
      : [[scope, ['scopes', agent]]],
  );
}

/** The scopes that do not mean what they seem to. */
export function scopeFaults(scopes: Scopes | undefined, tools: ReadonlyMap<string, { tool: Tool }>): Fault[] {
  const patterns = Object.keys(scopes ?? {}).filter((agent) => agent.includes('*'));
  return [
    ...patterns.map((agent) => faultAt(['scopes', agent], "an agent's name is no pattern; list each agent")),
    ...grantsIn(scopes).flatMap(([grant, path]) => [...unsetLimits(grant, path), ...unusableTools(grant, path, tools)]),
  ];
}

/** A limit that is read from an unset variable must not count as no limit. */
function unsetLimits(grant: Grant, path: Path): Fault[] {
  return (['resources', 'expires'] as const)
    .filter((field) => field in grant && grant[field] === undefined)
    .map((field) => faultAt([...path, field], 'is undefined; give it a value, or leave it out for no limit'));
}

/** The tools that the grant names and could never allow. */
function unusableTools(grant: Grant, path: Path, tools: ReadonlyMap<string, { tool: Tool }>): Fault[] {
  return grant.tools.flatMap((name, index) => {
    const at = [...path, 'tools', index];
    const tool = tools.get(name)?.tool;
    if (tool && grant.resources && !tool.resources)
      return [faultAt(at, `${name} declares no resources; declare them, or move it to a grant without "resources"`)];
    const lacking = tool ? lackedBy(grant, tool) : [];
    return lacking.map((each) => faultAt(at, `${name} needs ${excerpt(each)}; add that to the grant's "permissions"`));
  });
}

function lackedBy({ permissions: granted = [] }: Grant, { permissions = [] }: Tool): string[] {
  return permissions.filter((needed) => !granted.some((pattern) => matches(pattern, needed)));
}

function grantsOf(scopes: Scopes, agent: string): Grant[] | undefined {
  return Object.hasOwn(scopes, agent) ? [scopes[agent] ?? []].flat() : undefined;
}

const namesTool = ({ tools }: Grant, { name }: Tool): boolean => tools.some((pattern) => matches(pattern, name));
const endOf = ({ expires }: Grant): number => (expires === undefined ? Infinity : new Date(expires).getTime());

/** Whether the answer for this call can depend on its resources. */
export function limitsResources(scopes: Scopes | undefined, { agent, tool }: ScopedCall): boolean {
  const grants = scopes && agent !== undefined ? grantsOf(scopes, agent) : undefined;
  return grants?.some((grant) => grant.resources && namesTool(grant, tool)) ?? false;
}

/** Why the agent may make no call at all, if so. */
export function withoutScope(scopes: Scopes, agent: string | undefined): string | undefined {
  if (agent === undefined)
    return `out of scope: the host named no agent, and a plan's own "agent" does not count; give --agent NAME, or { agent } in the SDK`;
  if (grantsOf(scopes, agent)) return undefined;
  return `out of scope: agent ${excerpt(agent)} has no scope; check the name, or ask an operator to add it to "scopes" in the config`;
}

function resourceRefusal({ resources: patterns }: Grant, { tool, resources }: ScopedCall): string | undefined {
  if (!patterns || !resources) return undefined;
  const allowed = patterns.length > 0 ? clip(choices(patterns), 150) : 'nothing';
  if (resources.length === 0) return `may use ${tool.name} only on ${allowed}, and this call names no resource`;
  const outside = resources.find((resource) => !patterns.some((pattern) => coversResource(pattern, resource)));
  if (outside === undefined) return undefined;
  const why = hasDotSegment(outside) ? ', which has a "." or ".." segment' : `, only on ${allowed}`;
  return `may not use ${tool.name} on ${excerpt(outside, 120)}${why}`;
}

/** Why the agent may not make this call now, if so. */
export function outOfScope(scopes: Scopes | undefined, call: ScopedCall, now: number): string | undefined {
  if (!scopes) return undefined;
  const { agent, tool } = call;
  const all = agent === undefined ? undefined : grantsOf(scopes, agent);
  if (!all) return withoutScope(scopes, agent);
  const refuse = (what: string, next = 'stay within that, or ask an operator to widen its scope'): string =>
    `out of scope: agent ${excerpt(agent, 80)} ${what}; ${next}`;

  const naming = all.filter((grant) => namesTool(grant, tool));
  if (naming.length === 0) {
    const others = [...new Set(all.filter((grant) => now < endOf(grant)).flatMap(({ tools }) => tools))];
    const instead = others.length > 0 ? `, only ${clip(choices(others), 200)}` : ', nor any other tool';
    return refuse(`may not use ${tool.name}${instead}`);
  }
  const permitted = naming.filter((grant) => lackedBy(grant, tool).length === 0);
  const [lacking] = naming.flatMap((grant) => lackedBy(grant, tool));
  if (permitted.length === 0)
    return refuse(`lacks the permission ${excerpt(lacking)} for ${tool.name}`, 'ask an operator to grant it');
  const refusals = permitted.map((grant) => resourceRefusal(grant, call));
  const covering = permitted.filter((_grant, index) => refusals[index] === undefined);
  if (covering.length === 0) return refuse(refusals[0] ?? '');
  const end = Math.max(...covering.map(endOf));
  if (now < end) return undefined;
  return refuse(`could use ${tool.name} until ${new Date(end).toISOString()}`, 'ask an operator to renew its scope');
}
