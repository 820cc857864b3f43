// What every toolkit must pass, against the real thing that it writes to.
import { drill } from 'takeback/testing';
import { expect, test } from 'vitest';

/** One short line that starts as a sentence does, with no markup, JSON or stray value in it. */
function expectSpoken(sentence) {
  expect(sentence).toMatch(/^\p{Lu}[^\n]* [^\n]+$/u);
  expect(sentence).not.toMatch(/[{}`\p{Cc}]|\[object|\bundefined\b|\bNaN\b/u);
  expect(sentence.length).toBeLessThanOrEqual(200);
}

/** The tool, noting what it says and each reversibility that it claims. */
function overheard(tool, heard) {
  const noting =
    (hook, notes) =>
    async (...given) => {
      const answer = await hook(...given);
      notes.add(answer);
      return answer;
    };
  const notes = (heard[tool.name] = { calls: new Set(), undos: new Set(), reversibilities: new Set() });
  if (typeof tool.reversibility === 'string') notes.reversibilities.add(tool.reversibility);
  return {
    ...tool,
    ...(tool.describe && { describe: noting(tool.describe, notes.calls) }),
    ...(tool.describeUndo && { describeUndo: noting(tool.describeUndo, notes.undos) }),
    ...(typeof tool.reversibility === 'function' && {
      reversibility: noting(tool.reversibility, notes.reversibilities),
    }),
  };
}

/**
 * Declares the test. `await setUp()` runs inside it, so it may use `onTestFinished`, and gives `{ config, plan, observe }`
 * and any other option of `drill`. The plan calls every tool that is not tier 2 or 3.
 */
export function toolkitContract(name, setUp) {
  test(`${name} keeps its contracts under every fault of the drill`, { timeout: 180_000 }, async () => {
    const { config, plan, observe, ...options } = await setUp();
    const heard = {};
    const tools = config.tools.map((tool) => overheard(tool, heard));
    const start = structuredClone(await observe());

    const report = await drill({ ...config, tools }, plan, { observe, ...options });

    expect(report.differences).toEqual([]);
    expect(report.unobserved).toEqual([]);
    expect(report.leftBehind).toEqual([]);
    expect(report.verdict).toBe('passed');
    expect(await observe()).toEqual(start);

    for (const tool of tools) {
      const { calls, undos, reversibilities } = heard[tool.name];
      const drilled = report.rows.some((row) => row.tool === tool.name);
      const oneWay = reversibilities.has('irreversible') || reversibilities.has('catastrophic');
      expect(drilled || oneWay, `${tool.name} is drilled, or is tier 2 or 3`).toBe(true);
      expect(tool.describe, `${tool.name} has a describe`).toBeTypeOf('function');
      if (drilled) expect(calls.size, `${tool.name} described its call`).toBeGreaterThan(0);
      for (const sentence of [...calls, ...undos]) expectSpoken(sentence);
    }
  });
}
