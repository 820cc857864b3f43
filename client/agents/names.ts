// The names under which a model is offered the config's tools.
import { sha256 } from '../../contract/common/hash.js';
import { isObject } from '../../contract/common/json.js';

/** The providers' limit on a tool's name. */
const NAME_LENGTH = 64;
const HASH_LENGTH = 8;

/** How a provider or a framework would write a name. */
export type Spelling = (name: string) => string;

export const withoutDots: Spelling = (name) => name.replaceAll('.', '_');

/**
 * Each tool's name for a model. One that is too long, is `reserved`, or has become another tool's ends in a hash of the
 * config's name, so it is the same in every process.
 */
export function modelNames(sources: string[], reserved: string[], spell: Spelling): Map<string, string> {
  const uses = new Map<string, number>();
  for (const name of sources.map(spell)) uses.set(name, (uses.get(name) ?? 0) + 1);
  return new Map(
    sources.map((source) => {
      const name = spell(source);
      const isFree = !reserved.includes(name) && (name === source || uses.get(name) === 1);
      if (isFree && name.length <= NAME_LENGTH) return [source, name];
      return [source, `${name.slice(0, NAME_LENGTH - HASH_LENGTH - 1)}_${sha256(source).slice(0, HASH_LENGTH)}`];
    }),
  );
}

/** A plan's steps, with the config's name wherever a worker would not know the model's. */
export function withConfigNames(steps: unknown[], tools: { name: string; source?: string }[]): unknown[] {
  return steps.map((step) => {
    if (!isObject(step)) return step;
    if (Array.isArray(step.parallel)) return { ...step, parallel: withConfigNames(step.parallel, tools) };
    const key = step.tool === undefined ? 'name' : 'tool';
    const source = tools.find(({ name }) => name === step[key])?.source;
    return source === undefined || withoutDots(source) === step[key] ? step : { ...step, [key]: source };
  });
}
