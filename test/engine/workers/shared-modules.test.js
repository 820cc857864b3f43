// Which of the bundle's modules a worker loads once, and that those are safe to share between sagas.
import { AsyncLocalStorage } from 'node:async_hooks';
import { readFileSync } from 'node:fs';
import { types } from 'node:util';
import { createContext, runInContext } from 'node:vm';
import { createLogger } from 'takeback/worker';
import { expect, test } from 'vitest';
import { workflowBundle } from '../../../dist/workers/bundle.js';

const modules = {};
const sandbox = createContext({ __webpack_module_cache__: modules, AsyncLocalStorage, TextEncoder, TextDecoder, URL });
runInContext(await workflowBundle(createLogger({ level: 'silent' })), sandbox);
runInContext('__TEMPORAL__.preloadModules()', sandbox);
const shared = Object.keys(modules);
runInContext('__TEMPORAL__.importWorkflows()', sandbox);
const perSaga = Object.keys(modules).filter((id) => !shared.includes(id));
const ours = (ids) => ids.flatMap((id) => /dist\/((?:workflows|contract)\/.*)/.exec(id)?.[1] ?? []);

test('a saga loads few modules of its own, and none of the machine', () => {
  expect(perSaga.filter((id) => id.includes('/machine/'))).toEqual([]);
  expect(perSaga.length).toBeLessThan(40);
});

test('no shared module has a variable that could carry something from one saga to another', () => {
  const STATE =
    /^(?:export )?(?:let (\w+)|const (\w+) = (?:\/\*.*\*\/ )?(?:new (?:Weak)?(?:Map|Set)\(\)|\[\]|\{\});)/gm;
  const variables = ours(shared).flatMap((path) => {
    const source = readFileSync(new URL(`../../../dist/${path}`, import.meta.url), 'utf8');
    return [...source.matchAll(STATE)].map((found) => found[1] ?? found[2]);
  });
  // An empty list, a hook that only activities set, a memo of a pure function, and drafts that last for one call.
  expect(variables.sort()).toEqual(['NONE', 'beforeClip', 'lastTime', 'originals']);
});

test('no shared module exports a pattern that fails once it is frozen', () => {
  const patternsIn = (value, seen = new Set()) => {
    if (types.isRegExp(value)) return value.global || value.sticky ? [String(value)] : [];
    if (!value || typeof value !== 'object' || seen.has(value)) return [];
    return Object.values(value).flatMap((each) => patternsIn(each, seen.add(value)));
  };
  expect(shared.flatMap((id) => patternsIn(modules[id].exports))).toEqual([]);
});

test('in the sandbox, only an error with no message has no stack', () => {
  const stackOf = (error) => runInContext(`(function thrower() { return ${error}; })().stack`, sandbox);
  expect(stackOf('new Error()')).toBeUndefined();
  for (const error of ['new Error("x")', 'new TypeError()', 'new (class extends Error {})()'])
    expect(stackOf(error)).toContain('at thrower');
  expect(runInContext('[new Error(), new TypeError()].every((each) => each instanceof Error)', sandbox)).toBe(true);
});
