// A call's tier and resources, and the approvals that the config asks for it.
import type { Rule, RuleContext } from '../../contract/config.js';
import { Refused } from '../../contract/errors.js';
import { type Call, TIERS } from '../../contract/ledger/ledger.js';
import { LIMITS } from '../../contract/limits.js';
import { excerpt } from '../../contract/common/text.js';
import type { Invocation } from '../hooks/invocation.js';
import { rulingOn } from './approval.js';

export async function ruleContextOf(invocation: Invocation): Promise<RuleContext> {
  const { tool, args, work } = invocation;
  const reversibility =
    typeof tool.reversibility === 'string' ? tool.reversibility : await invocation.call(tool.reversibility);
  if (!Object.hasOwn(TIERS, reversibility))
    throw new Refused(`its reversibility came out as ${excerpt(reversibility)}`);
  const tier = TIERS[reversibility];
  if (reversibility !== 'read' && tier < 2 && !tool.undo)
    throw new Refused(`it is ${reversibility}, but the tool has no undo`);
  const { agent, user, context } = work;
  return { tool: tool.name, args, reversibility, tier, resources: await resourcesOf(invocation), agent, user, context };
}

export async function resourcesOf(invocation: Invocation): Promise<string[]> {
  const { resources: declared = [] } = invocation.tool;
  const resources: unknown = typeof declared === 'function' ? await invocation.call(declared) : declared;
  const fits = (resource: unknown): boolean => typeof resource === 'string' && resource.length <= LIMITS.textLength;
  if (Array.isArray(resources) && resources.length <= LIMITS.resources && resources.every(fits))
    return [...new Set(resources as string[])];
  throw new Refused(`its resources must be a list of at most ${LIMITS.resources} strings, not ${excerpt(resources)}`);
}

/** Whatever asks for an approval overrides whatever would waive it, and nothing waives tier 3. */
export async function approvalsFor(
  invocation: Invocation,
  call: RuleContext,
): Promise<Pick<Call, 'needs' | 'waivedBy' | 'earlierSeen'>> {
  const { gates, waivers } = invocation.host.catalog;
  async function firstMatch(
    rules: Record<string, Rule>,
    counts: (answer: unknown) => boolean,
  ): Promise<string | undefined> {
    for (const [name, rule] of Object.entries(rules)) {
      const matches =
        typeof rule === 'function'
          ? counts(await invocation.within<unknown>(() => rule(call)))
          : [rule].flat().includes(call.tool);
      if (matches) return name;
    }
    return undefined;
  }
  const { answer, ...seen } = await rulingOn(invocation);
  const needs = (approvals: number, why?: string): Pick<Call, 'needs'> => ({
    ...seen,
    needs: { approvals, why: [why, answer].filter(Boolean).join(', and ') },
  });
  if (call.tier === 3) return needs(2, 'it is catastrophic');
  const gate = await firstMatch(gates, Boolean);
  if (gate !== undefined) return needs(1, `the rule "${gate}" asks for it`);
  if (answer) return needs(1);
  if (call.tier < 2) return seen;
  const waivedBy = answer === false ? "the tool's approval rule" : await firstMatch(waivers, (said) => said === true);
  return waivedBy === undefined ? needs(1, 'it is irreversible') : { ...seen, waivedBy };
}
