// The workflow bundle imports this file, so it must stay free of zod and Node.
import { isObject, type Json } from '../common/json.js';

/** The keys that make an object something other than data. */
export const OPERATORS = ['$from', '$join', '$literal'] as const;

/** A step, and a place in its result. */
export interface Reference {
  step: string;
  path: (string | number)[];
}

export function operatorOf(value: unknown): (typeof OPERATORS)[number] | undefined {
  return isObject(value) ? OPERATORS.find((key) => Object.hasOwn(value, key)) : undefined;
}

/** Reads `pay`, `pay.items[0].id` or `pay["a.b"]`. */
export function parseReference(text: unknown): Reference | undefined {
  if (typeof text !== 'string') return undefined;
  const step = /^[^.[\]]+/.exec(text)?.[0];
  if (step === undefined) return undefined;
  const path: Reference['path'] = [];
  let read = step.length;
  for (const [part, key, index, quoted] of text.slice(read).matchAll(/\.([^.[\]]+)|\[(\d{1,9})\]|\["([^"]*)"\]/gy)) {
    path.push(key ?? quoted ?? Number(index));
    read += part.length;
  }
  return read === text.length ? { step, path } : undefined;
}

/** The steps whose results `args` needs, each once. */
export function referencedSteps(args: Json): string[] {
  const steps = new Set<string>();
  function visit(value: Json): void {
    if (typeof value !== 'object' || value === null) return;
    const operator = operatorOf(value);
    if (operator === '$from') {
      const reference = parseReference((value as { $from: Json }).$from);
      if (reference) steps.add(reference.step);
    } else if (operator !== '$literal') Object.values(value).forEach(visit);
  }
  visit(args);
  return [...steps];
}
