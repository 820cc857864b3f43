import { rolesOf } from './approvers.js';
import type { Config } from '../config.js';
import { parseDuration } from '../common/duration.js';
import { type ToolSettings, TIERS } from '../ledger/ledger.js';
import type { Tool } from '../tool.js';

const DEFAULTS = { keyLifetime: 24 * 3_600_000, timeout: 30_000, attempts: 5, initial: 500, max: 30_000 };

const PER_CALL = ['idempotency', 'settleWithin'] as const;

export function keyLifetimeOf(tool: Tool): number {
  return parseDuration(tool.keyLifetime) ?? DEFAULTS.keyLifetime;
}

function isPlain(tool: Tool, { gates, waivers }: Config): boolean {
  const { snapshot, guards, approval, confirm, queue, reversibility, describe, resources } = tool;
  const rules = [gates, waivers].flatMap((named) => Object.values(named ?? {}));
  return (
    ![snapshot, guards, approval, confirm, queue].some(Boolean) &&
    typeof reversibility === 'string' &&
    TIERS[reversibility] < 2 &&
    [describe, resources, ...rules].every((hook) => hook?.constructor.name !== 'AsyncFunction')
  );
}

/**
 * A checked tool's settings. A field that does not apply to the tool is left out. One that is a function of the call
 * promises nothing here, and gets its value when a call is prepared.
 */
export function termsOf(tool: Tool, config: Config): ToolSettings {
  const { retry = {}, queue, owner, alternative, correction } = tool;
  const perCall = PER_CALL.filter((field) => typeof tool[field] === 'function');
  const idempotency = typeof tool.idempotency === 'string' ? tool.idempotency : 'none';
  const max = parseDuration(retry.max);
  const initial = parseDuration(retry.initial) ?? Math.min(DEFAULTS.initial, max ?? Infinity);
  const terms: ToolSettings = {
    idempotency,
    keyLifetime: idempotency === 'key' ? keyLifetimeOf(tool) : undefined,
    settleWithin: parseDuration(tool.settleWithin),
    perCall: perCall.length > 0 ? perCall : undefined,
    timeout: parseDuration(tool.timeout) ?? DEFAULTS.timeout,
    retry: { attempts: retry.attempts ?? DEFAULTS.attempts, initial, max: max ?? Math.max(DEFAULTS.max, initial) },
    onUnknown: tool.undo ? (tool.onUnknown ?? config.onUnknown ?? 'ask') : 'ask',
    resumable: tool.resumable === true || undefined,
    hooks: (['lookup', 'snapshot', 'verifyUndo'] as const).filter((hook) => tool[hook] !== undefined),
    // A batch of calls that are prepared ahead shares its tool's settings.
    plain: (perCall.length === 0 && isPlain(tool, config)) || undefined,
    approval: tool.approval && true,
    undoWindow: tool.undo && parseDuration(tool.undoWindow),
    undoNeedsApproval: tool.undo && tool.undoNeedsApproval,
    queue,
    target: tool.target,
    unchecked: tool.unchecked,
    owner,
    roles: rolesOf(tool),
    alternative,
    correction,
    secrets: tool.secrets?.length ? tool.secrets : undefined,
  };
  return Object.fromEntries(
    Object.entries(terms).filter(([, value]) => value !== undefined),
  ) as unknown as ToolSettings;
}
