// Real tool definitions over the simulated world. Each one's contract is true.
import { z } from 'zod';
import { activitiesOf } from '../../dist/contract/activity-hooks.js';
import { buildCatalog } from '../../dist/contract/catalog/catalog.js';
import { termsOf } from '../../dist/contract/catalog/terms.js';
import { deferralIn } from '../../dist/contract/deferred.js';
import { ROWS } from './shapes/batch.js';

export const GATE_TIMEOUT = 100_000;
/** Every guard objects to this argument. */
export const FORBIDDEN = 'forbidden';
/** How many calls of a counted tool a conversation may have without an approval. */
export const MOST_UNAPPROVED = 2;
const LEAVES_NOTHING = ['failed', 'rejected', 'skipped', 'undone'];
const input = z.object({ on: z.string(), of: z.string().optional() });

/** Steps that share a tool are told apart by `of`. */
export const argsOf = ({ name, spec }, on = name) => ({ on, ...(spec.counted && { of: name }) });

function toolOf(owner, world) {
  const { name, spec, resource } = owner;
  const { reversibility, idempotency, settleWithin, timeout, keyLifetime, flaw } = spec;
  const hook = (use) => (context) =>
    use(world.targetOf({ tool: name, step: context.step, args: context.args }), context);
  const tool = {
    name,
    input,
    reversibility,
    idempotency,
    settleWithin,
    timeout,
    keyLifetime,
    retry: { attempts: spec.attempts },
    resources: resource ? [resource] : [],
    preview: hook((target) => target.preview),
    confirm: spec.confirm || undefined,
    run: hook(async (target, context) => {
      if (!target.writes) return world.read(target, () => ({ id: name }));
      const result = await world.send('run', target, context);
      if (spec.wrote) context.wrote(target.value);
      return flaw === 'result-not-json' && !deferralIn(result) ? new Map() : result;
    }),
  };
  if (!spec.plain || flaw === 'guard')
    tool.guards = { fit: ({ args }) => (flaw === 'guard' || args.on === FORBIDDEN) && 'it is not allowed' };
  if (flaw === 'postcondition') tool.postconditions = { sound: () => 'the result is wrong' };
  if (spec.counted)
    tool.approval = ({ earlier }) =>
      earlier.filter(({ state }) => !LEAVES_NOTHING.includes(state)).length >= MOST_UNAPPROVED && 'over the total';
  if (owner.snapshot) {
    const isBlind = (context) => owner.snapshot === 'by-result' && !context.result;
    tool.snapshot = hook((target, context) =>
      world.read(target, () => (isBlind(context) ? 0 : world.snapshot(target, context))),
    );
  }
  if (spec.lookup) tool.lookup = hook((target, context) => world.read(target, () => target.lookup(context)));
  if (!owner.undoable) return owner.shape(tool, hook);

  tool.onUnknown = spec.onUnknown;
  tool.undoWindow = spec.undoWindow;
  tool.undoNeedsApproval = spec.undoNeedsApproval;
  tool.undo = hook(async (target, context) => {
    const answer = await world.send('undo', target, context);
    if (deferralIn(answer)) return answer;
    return spec.residue && target.undos > 0 ? { residue: 'a fee stays' } : undefined;
  });
  if (spec.shipped)
    tool.undoGuards = { unshipped: hook((target) => (target.objected = target.shipped) && 'it has shipped') };
  if (spec.verifyUndo)
    tool.verifyUndo = hook((target, context) => world.read(target, () => target.verifyUndo(context)));
  return owner.shape(tool, hook);
}

const SETTINGS = { gateTimeout: GATE_TIMEOUT, queueTimeout: 25_000, taskQueue: 'simulation' };
const BASE = buildCatalog({
  ...SETTINGS,
  tools: [{ name: 'any', input, output: ROWS, reversibility: 'read', run() {} }],
});

export function configOf(world) {
  const ruled = (rule) => ({ [rule]: ({ tool }) => world.targets.get(tool).spec.rule === rule });
  const owners = [...world.targets.values()].filter(({ name, tool }) => name === tool);
  const tools = owners.map((target) => toolOf(target, world));
  return { ...SETTINGS, tools, gates: ruled('gate'), waivers: ruled('waiver') };
}

/** What `buildCatalog` gives, without checking the config again for each scenario. A test compares the two. */
export function catalogOf(config) {
  const entry = (tool) => {
    const { input, output } = BASE.tools.get('any');
    const terms = termsOf(tool, config);
    return [tool.name, { tool, terms, input, output: tool.output && output, activities: activitiesOf(tool) }];
  };
  return { ...BASE, gates: config.gates, waivers: config.waivers, tools: new Map(config.tools.map(entry)) };
}

export function planOf(targets) {
  const steps = [];
  for (const [index, target] of targets.entries()) {
    const { name, tool, spec } = target;
    const joins = spec.group !== undefined && spec.group === targets[index - 1]?.spec.group;
    const on = spec.refersBack && index > 0 && !joins ? { $from: `s${index - 1}.id` } : name;
    const step = { id: `s${index}`, tool, args: argsOf(target, on) };
    if (joins) steps.at(-1).parallel.push(step);
    else steps.push(spec.group === undefined ? step : { parallel: [step] });
  }
  return { steps };
}
