// Real tool definitions over the simulated world. Each one's contract is true.
import { z } from 'zod';
import { buildCatalog } from '../../dist/contract/catalog/catalog.js';
import { Unavailable } from '../../dist/contract/errors.js';
import { termsOf } from '../../dist/contract/catalog/terms.js';

export const GATE_TIMEOUT = 100_000;
/** Every guard objects to this argument. */
export const FORBIDDEN = 'forbidden';
const input = z.object({ on: z.string() });

function toolOf(target, world) {
  const { name, spec, value } = target;
  const { reversibility, idempotency, settleWithin, timeout, keyLifetime, flaw } = spec;
  const tool = {
    name,
    input,
    reversibility,
    idempotency,
    settleWithin,
    timeout,
    keyLifetime,
    retry: { attempts: spec.attempts },
    resources: target.resource ? [target.resource] : [],
    preview: () => target.preview,
    confirm: spec.confirm || undefined,
    async run(context) {
      if (!target.writes) return world.read(target, () => ({ id: name }));
      const result = await world.send('run', target, context);
      if (spec.wrote) context.wrote(value);
      return flaw === 'result-not-json' ? new Map() : result;
    },
  };
  if (!spec.plain || flaw === 'guard')
    tool.guards = { fit: ({ args }) => (flaw === 'guard' || args.on === FORBIDDEN) && 'it is not allowed' };
  if (flaw === 'postcondition') tool.postconditions = { sound: () => 'the result is wrong' };
  if (target.snapshot) {
    const isBlind = (context) => target.snapshot === 'by-result' && !context.result;
    tool.snapshot = (context) => world.read(target, () => (isBlind(context) ? 0 : world.snapshot(target, context)));
  }
  if (spec.lookup) {
    const found = (result) => (result ? { result, after: spec.wrote ? value : undefined } : null);
    tool.lookup = ({ key }) => world.read(target, () => found(target.results.get(key)));
  }
  if (!target.undoable) return tool;

  tool.onUnknown = spec.onUnknown;
  tool.undoWindow = spec.undoWindow;
  tool.undoNeedsApproval = spec.undoNeedsApproval;
  tool.undo = async (context) => {
    await world.send('undo', target, context);
    return spec.residue && target.undos > 0 ? { residue: 'a fee stays' } : undefined;
  };
  if (spec.verifyUndo) {
    tool.verifyUndo = () =>
      world.read(target, () => {
        if (world.hasQueued(target)) throw new Unavailable('pending');
        return !target.stands;
      });
  }
  return tool;
}

const SETTINGS = { gateTimeout: GATE_TIMEOUT, queueTimeout: 25_000, taskQueue: 'simulation' };
const BASE = buildCatalog({ ...SETTINGS, tools: [{ name: 'any', input, reversibility: 'read', run() {} }] });

export function configOf(world) {
  const ruled = (rule) => ({ [rule]: ({ tool }) => world.targets.get(tool).spec.rule === rule });
  const tools = [...world.targets.values()].map((target) => toolOf(target, world));
  return { ...SETTINGS, tools, gates: ruled('gate'), waivers: ruled('waiver') };
}

/** What `buildCatalog` gives, without checking the config again for each scenario. A test compares the two. */
export function catalogOf(config) {
  const entry = (tool) => [tool.name, { ...BASE.tools.get('any'), tool, terms: termsOf(tool, config) }];
  return { ...BASE, gates: config.gates, waivers: config.waivers, tools: new Map(config.tools.map(entry)) };
}

export function planOf(targets) {
  const steps = [];
  for (const [index, { id, name, spec }] of targets.entries()) {
    const joins = spec.group !== undefined && spec.group === targets[index - 1]?.spec.group;
    const on = spec.refersBack && index > 0 && !joins ? { $from: `s${index - 1}.id` } : name;
    const step = { id, tool: name, args: { on } };
    if (joins) steps.at(-1).parallel.push(step);
    else steps.push(spec.group === undefined ? step : { parallel: [step] });
  }
  return { steps };
}
