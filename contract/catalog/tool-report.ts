import type { ActivityHook } from '../activity-hooks.js';
import { activityGaps } from './activity-gaps.js';
import type { Catalog, CatalogEntry } from './catalog.js';
import { keyLifetimeOf } from './terms.js';
import { namingRules, type Rule } from '../config.js';
import { formatDuration } from '../common/duration.js';
import type { JsonObject } from '../common/json.js';
import { TIERS, type Reversibility, type ToolSettings, type Tier } from '../ledger/ledger.js';

export interface ToolReport {
  name: string;
  description?: string;
  reversibility: Reversibility | 'depends on the call';
  /** `null` when it depends on the call. */
  tier: Tier | null;
  gate: {
    /** How many different people must approve; `null` when that depends on the call's tier, or on the tool's `approval`. */
    approvals: number | null;
    /** Who must approve, in a sentence. */
    summary: string;
    /** The rules of the config that name the tool. */
    gates: string[];
    waivers: string[];
  };
  /** Whether the end user must say yes first. */
  confirm: boolean | 'depends on the call';
  terms: ToolSettings;
  /** The hooks that are another worker's activities. `timeout` is in milliseconds. */
  activities?: { hook: ActivityHook; name: string; taskQueue: string; timeout: number }[];
  guards: string[];
  undoGuards: string[];
  postconditions: string[];
  input: JsonObject;
  output?: JsonObject;
  /** What the contract leaves open, and what to declare to close it. */
  cannotGuarantee: string[];
}

function reportGate({ name, approval }: CatalogEntry['tool'], tier: Tier | null, catalog: Catalog): ToolReport['gate'] {
  const gates = namingRules(catalog.gates, name);
  const waivers = tier === 2 || tier === null ? namingRules(catalog.waivers, name) : [];
  const tests = (rules: Record<string, Rule>): string[] =>
    Object.keys(rules).filter((rule) => typeof rules[rule] === 'function');
  const unless = (rules: string[], effect: string): string =>
    rules.length > 0 ? `, unless a rule ${effect} the call (${rules.join(', ')})` : '';
  const gate = (approvals: number | null, summary: string): ToolReport['gate'] => ({
    approvals,
    summary: `${summary}.`,
    gates,
    waivers,
  });

  const unlessGated = unless(tests(catalog.gates), 'gates');
  if (tier === 3) return gate(2, 'Two different people must approve');
  if (approval && gates.length === 0) {
    const waived = waivers.length > 0 ? `approval is waived (${waivers.join(', ')})` : undefined;
    const approves = `one person must approve${tier === null ? ' an irreversible call' : ''}`;
    const otherwise =
      tier !== null && tier < 2 ? 'the call runs' : (waived ?? approves + unless(tests(catalog.waivers), 'waives'));
    const always = tier === null ? '; two must always approve a catastrophic call' : '';
    return gate(null, `The tool's approval rule decides${unlessGated}. If it gives no answer, ${otherwise}${always}`);
  }
  if (tier === null) {
    const least =
      gates.length > 0
        ? `One person must approve (${gates.join(', ')})`
        : 'One person must approve an irreversible call';
    const waived = gates.length > 0 ? '' : unless([...waivers, ...tests(catalog.waivers)], 'waives');
    return gate(null, `${least}${waived}; two must approve a catastrophic call`);
  }
  if (gates.length > 0) return gate(1, `One person must approve (${gates.join(', ')})`);
  if (tier < 2) return gate(0, `Runs without approval${unlessGated}`);
  if (waivers.length > 0) return gate(0, `Approval is waived (${waivers.join(', ')})${unlessGated}`);
  return gate(1, `One person must approve${unless(tests(catalog.waivers), 'waives')}`);
}

function callGaps({ tool, terms, activities }: CatalogEntry): string[] {
  const { idempotency, keyLifetime, settleWithin } = terms;
  const gaps: string[] = [];
  const otherwise =
    terms.onUnknown === 'undo' ? 'the undo runs without a result' : 'a person must find out what happened';
  if (idempotency === 'none' && !tool.lookup) {
    const lost = activities?.run ? 'the activity fails or times out' : 'a response is lost';
    gaps.push(`If ${lost}, ${otherwise}. Declare idempotency, or lookup with settleWithin.`);
  }
  if (idempotency === 'natural' && tool.snapshot && !tool.lookup && !tool.intended) {
    gaps.push(
      `If a response is lost after the write, the change cannot be told from someone else's, so ${otherwise}. Declare intended, or lookup and return after from it.`,
    );
  }
  if (idempotency === 'key' && tool.snapshot && tool.undo && !tool.lookup) {
    gaps.push(
      'Unless run calls wrote(), a lost response hides the state that the call left, and its undo stops as a conflict. Call wrote(), or declare lookup and return after from it.',
    );
  }
  if (tool.lookup && settleWithin === undefined) {
    gaps.push('A lookup that finds nothing proves nothing, since the request may still land. Declare settleWithin.');
  }
  if (idempotency === 'natural' && settleWithin === undefined) {
    gaps.push('An unanswered request may land late, over a later write or an undo. Declare settleWithin.');
  }
  if (keyLifetime !== undefined) {
    const then = tool.lookup ? 'only lookup can settle a lost response' : `if its response was lost, ${otherwise}`;
    const advice = `Set keyLifetime to what the provider promises${tool.lookup ? '' : ', and declare lookup'}.`;
    gaps.push(
      `A call is not sent again after ${formatDuration(keyLifetime)}, when its key may be forgotten: ${then}. ${advice}`,
    );
  }
  if (idempotency === 'none' && !tool.resources) {
    gaps.push('Calls are not serialised: two sagas can change the same thing at once. Declare resources.');
  }
  return gaps;
}

/** Where `idempotency` is a function, a gap that only some of its answers have says which. */
function gapsOfAnyCall(entry: CatalogEntry): string[] {
  const { tool, terms } = entry;
  if (!terms.perCall) return callGaps(entry);
  const isTimed = terms.perCall.includes('settleWithin');
  const kinds = terms.perCall.includes('idempotency') ? (['key', 'natural', 'none'] as const) : [terms.idempotency];
  const byKind = kinds.map((idempotency) => {
    const keyLifetime = idempotency === 'key' ? keyLifetimeOf(tool) : undefined;
    return callGaps({ ...entry, terms: { ...terms, idempotency, keyLifetime, ...(isTimed && { settleWithin: 0 }) } });
  });
  const gaps = byKind.flatMap((own, index) =>
    own.map((gap) => (byKind.every((each) => each.includes(gap)) ? gap : `For a "${kinds[index]}" call: ${gap}`)),
  );
  if (isTimed) gaps.push('If settleWithin returns nothing for a call, its unanswered request may land at any time.');
  return [...new Set(gaps)];
}

function undoGaps({ tool, terms }: CatalogEntry): string[] {
  if (!tool.undo) {
    const call = typeof tool.reversibility === 'function' ? 'A call that is not a read' : 'A call';
    const advice = tool.correction
      ? `${tool.correction} can only correct it.`
      : 'Declare correction to name the tool that corrects it.';
    return [`${call} cannot be undone. ${advice}`];
  }
  const gaps: string[] = [];
  if (typeof tool.reversibility === 'function')
    gaps.push('A call that the tool rates irreversible or catastrophic cannot be undone.');
  if (!tool.snapshot) {
    gaps.push("Someone else's edit after the call is not detected, and the undo may write over it. Declare snapshot.");
  }
  if (!tool.snapshot && !tool.verifyUndo) {
    gaps.push('The undo is only acknowledged, not verified. Declare snapshot or verifyUndo.');
  }
  if (terms.undoWindow !== undefined) {
    gaps.push(
      `The provider accepts the undo for only ${formatDuration(terms.undoWindow)}; after that the effect stays.`,
    );
  }
  return gaps;
}

/** A tool's contract, as `takeback tools` prints it. */
export function reportTool(entry: CatalogEntry, catalog: Catalog, encrypted = catalog.encrypted): ToolReport {
  const { tool, terms, input, output, activities } = entry;
  const fixed = typeof tool.reversibility === 'function' ? undefined : tool.reversibility;
  const tier = fixed ? TIERS[fixed] : null;
  return {
    name: tool.name,
    ...(tool.description === undefined ? {} : { description: tool.description }),
    reversibility: fixed ?? 'depends on the call',
    tier,
    gate: reportGate(tool, tier, catalog),
    confirm: typeof tool.confirm === 'function' ? 'depends on the call' : tool.confirm === true,
    terms,
    ...(activities && {
      activities: Object.values(activities).map(({ hook, name, taskQueue, timeout }) => ({
        hook,
        name,
        taskQueue,
        timeout,
      })),
    }),
    guards: Object.keys(tool.guards ?? {}),
    undoGuards: Object.keys(tool.undoGuards ?? {}),
    postconditions: Object.keys(tool.postconditions ?? {}),
    input: input.jsonSchema,
    ...(output ? { output: output.jsonSchema } : {}),
    cannotGuarantee: [
      ...activityGaps(entry, encrypted),
      ...(fixed === 'read' ? [] : [...undoGaps(entry), ...gapsOfAnyCall(entry)]),
    ],
  };
}
