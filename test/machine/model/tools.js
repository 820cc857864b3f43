// Real tool definitions over the model world, each with a true contract, and the host that the activities run on.
import pino from 'pino';
import { z } from 'zod';
import { buildCatalog } from '../../../contract/catalog.js';
import { Unavailable } from '../../../contract/errors.js';

export const GATE_TIMEOUT = 100_000;
const input = z.object({ on: z.string() });
const silent = pino({ enabled: false });

/** `faultOf` gives the fault that the present piece of work is to meet. */
function toolOf(target, world, faultOf) {
  const { id, cell, reversibility, idempotency, settleWithin, timeout, flaw } = target;
  const reading = (read) => (context) => {
    if (faultOf().kind === 'error') throw new Error('the read failed');
    if (faultOf().kind === 'unavailable' && faultOf().reads) throw new Unavailable();
    return read(context);
  };
  const left = cell ? id : 1;
  const tool = {
    name: id,
    input,
    reversibility,
    idempotency,
    settleWithin,
    timeout,
    keyLifetime: target.keyLifetime,
    retry: { attempts: target.attempts },
    resources: cell ? [`cell:${cell}`] : target.locks ? ['account'] : target.own ? [id] : [],
    preview: () => target.preview,
    confirm: target.confirm,
    guards: { fit: () => flaw === 'guard' && 'it is not allowed' },
    postconditions: { sound: () => flaw === 'postcondition' && 'the result is wrong' },
    run(context) {
      if (reversibility === 'read') {
        if (['dropped', 'late', 'refused'].includes(faultOf().kind)) throw new Error('the read failed');
        return { id };
      }
      const result = world.send('run', target, context, faultOf());
      if (target.wrote) context.wrote(left);
      return flaw === 'result-not-json' ? new Map() : result;
    },
  };
  if (target.snapshot) {
    tool.snapshot = reading((context) => (target.snapshot === 'plain' || context.result ? world.stateOf(target) : 0));
  }
  if (target.lookup) {
    tool.lookup = reading(({ key }) => {
      const result = target.results.get(key);
      return result ? { result, after: target.wrote ? left : undefined } : null;
    });
  }
  if (!target.undoable) return tool;

  const { onUnknown, undoWindow, undoNeedsApproval } = target;
  Object.assign(tool, { onUnknown, undoWindow, undoNeedsApproval });
  tool.undo = (context) => {
    world.send('undo', target, context, faultOf());
    return target.residue && target.undos > 0 ? { residue: 'a fee stays' } : undefined;
  };
  if (target.verifyUndo) {
    tool.verifyUndo = reading(() => {
      if (world.inFlight.some((each) => each.target === target && each.accepted)) throw new Unavailable('pending');
      return !target.stands;
    });
  }
  return tool;
}

/** Leases, as the real locks are in one saga: only a call without idempotency waits for its own saga's. Waiting passes the world's time. */
function locksOf(world, faultOf) {
  const leases = new Map();
  const drop = (resources, isEnded) => {
    for (const resource of resources)
      if (leases.has(resource) && isEnded(leases.get(resource))) leases.delete(resource);
  };
  return {
    async acquire(claim) {
      const resources = claim.once ? claim.resources : [];
      const freeAt =
        faultOf().kind === 'locked' ? Infinity : Math.max(0, ...resources.map((it) => leases.get(it)?.until ?? 0));
      if (freeAt > 0) world.passTo(Math.min(freeAt, claim.giveUpAt));
      if (freeAt > world.now) return { busy: claim.resources[0] };
      for (const resource of resources) leases.set(resource, claim);
      return { release: async () => drop(resources, (lease) => lease === claim) };
    },
    releaseEarlier: async ({ resources, key }) => drop(resources, (lease) => lease.key === key),
  };
}

function storeInMemory() {
  const held = new Map();
  return {
    write: async (name, bytes) => void held.set(name, bytes),
    read: async (name) => [held.get(name)],
  };
}

export function hostOf(world, faultOf) {
  const ruled = (rule) => ({ [rule]: ({ tool }) => world.target(tool).rule === rule });
  const catalog = buildCatalog({
    tools: world.targets.map((target) => toolOf(target, world, faultOf)),
    gates: ruled('gate'),
    waivers: ruled('waiver'),
    gateTimeout: GATE_TIMEOUT,
    queueTimeout: 25_000,
  });
  const clock = { now: () => world.now, behind: () => 0, setTimeout, clearTimeout };
  const ports = {
    clock,
    credentials: () => [],
    uuid: () => 'salt',
    historyEvents: () => 3000,
    searchAttributes: false,
  };
  const services = { locks: locksOf(world, faultOf), switches: async () => {}, lateAnswers: { report() {} } };
  return { catalog, store: storeInMemory(), logger: { child: () => silent }, ...ports, ...services };
}

export function planOf({ targets }) {
  const steps = [];
  for (const { id, index, refersBack, group } of targets) {
    const joins = group !== undefined && group === targets[index - 1]?.group;
    const step = { id, tool: id, args: { on: refersBack && index > 0 && !joins ? { $from: `s${index - 1}.id` } : id } };
    if (joins) steps.at(-1).parallel.push(step);
    else steps.push(group === undefined ? step : { parallel: [step] });
  }
  return { steps };
}
