// A conversation with a tree. A tool can have several steps here: those that count towards a total, and each redo.
import { TreeJudge } from '../judge/tree.js';
import { Saga } from '../saga.js';
import { newTarget } from '../shapes/index.js';

export class Tree extends Saga {
  isTree = true;
  /** Each request that its agent has sent, by its digest. */
  sent = new Map();

  constructor(sim, id, script) {
    super(sim, id, script);
    const counted = this.targets.filter(({ spec }) => spec.counted);
    for (const target of counted) Object.assign(target, { tool: counted[0].name, resource: counted[0].resource });
  }

  newJudge() {
    return new TreeJudge(this);
  }

  /** A redo is prepared before history holds it. It only reads until then, so a stand-in will do. */
  find(tool, step, args) {
    const known = this.target(step);
    if (known?.tool === tool) return known;
    const first = this.sim.world.targets.get(args?.of ?? tool);
    return first.id === undefined ? first : this.#again(first, step);
  }

  targetFor({ id, tool, args, live }) {
    const first = this.sim.world.targets.get(args.of ?? tool);
    if (!live.redoes) return first;
    if (this.target(id)) return this.target(id);
    const redo = this.#again(first, id);
    this.targets.push(redo);
    this.sim.world.targets.set(redo.name, redo);
    return redo;
  }

  /** Its provider remembers the keys of the first call, so a redo under one of those would do nothing. */
  #again(first, step) {
    const { spec, name, tool, resource, preview, keys, results } = first;
    const redo = newTarget(spec, `${name} again as ${step}`, this);
    return Object.assign(redo, { first, tool, resource, preview, keys, results });
  }
}
