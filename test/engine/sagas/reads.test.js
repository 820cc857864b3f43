// Consecutive reads of a plan run together, and the plan still means what its order says.
import { defineTool, Refused, Unavailable } from 'takeback';
import { describe, expect, test } from 'vitest';
import { reaches, states, until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';

/** `get:a` is the step `a` of the tool `get`. */
function stepOf(given) {
  if (typeof given !== 'string') return given;
  const [tool, id] = given.split(':');
  return { id, tool, args: { name: id } };
}

describe.each(['a plan', "a live saga's plan"])('%s', (kind) => {
  /** The provider notes each request in `asked`. It answers those in `slow` only when `answer` is called. */
  async function start(steps, { slow = [], failing = {}, ...config } = {}) {
    const [asked, waiting] = [[], new Map()];
    async function run({ args: { name } }) {
      asked.push(name);
      if (slow.includes(name) && !waiting.has(name)) await new Promise((resolve) => waiting.set(name, resolve));
      const error = failing[name]?.shift();
      if (error) throw error;
      return { name: `${name}'s` };
    }
    const undo = ({ args }) => void asked.push(`undo ${args.name}`);
    const read = { reversibility: 'read', resources: ({ args }) => [`item:${args.name}`], run };
    const tools = [
      { ...read, name: 'get', retry: { initial: '1ms' } },
      { ...read, name: 'put', reversibility: 'compensable', undo },
      { ...read, name: 'either', reversibility: () => 'read', undo },
      { ...read, name: 'guarded', guards: { fine: () => false } },
      { ...read, name: 'checked', postconditions: { fine: ({ args }) => args.name === 'bad' && 'it is wrong' } },
      { ...read, name: 'confirmed', confirm: () => false },
      { ...read, name: 'counted', approval: () => false },
    ].map(defineTool);
    const { takeback, ops } = await inMemory({ tools, ...config });
    const plan = { steps: steps.map(stepOf) };
    let saga;
    if (kind === 'a plan') saga = await takeback.start(plan, { agent: 'bot' });
    else {
      const live = await takeback.open('chat', { agent: 'bot' });
      live.plan(plan).catch(() => {});
      saga = takeback.get(await until(async () => (await live.ledger()).live.branches?.[0].id));
    }
    async function answer(...names) {
      for (const name of names) (await until(() => waiting.get(name)))();
    }
    const hasAsked = (count) => until(() => asked.length >= count);
    const ended = () => reaches(saga, ({ status }) => ['completed', 'undone'].includes(status));
    return { saga, ops, asked, answer, hasAsked, ended, root: kind === 'a plan' ? saga : takeback.get('chat') };
  }
  const unsent = kind === 'a plan' ? 'pending' : 'skipped';
  const isConfirmed = (index) => (ledger) => ledger.steps[index]?.state === 'confirmed';

  test('reads run together, and neither overtake a write nor are overtaken by one', async () => {
    const steps = ['put:v', 'get:a', 'get:b', 'get:c', 'put:w', 'get:d'];
    const { saga, asked, answer, hasAsked, ended } = await start(steps, { slow: ['v', 'a', 'w'] });
    await hasAsked(1);
    expect(states(await saga.ledger()).slice(1)).toEqual(Array(5).fill('pending'));
    await answer('v');
    await reaches(saga, (ledger) => isConfirmed(2)(ledger) && isConfirmed(3)(ledger));
    expect(asked).toEqual(['v', 'a', 'b', 'c']);
    await answer('a');
    await hasAsked(5);
    expect(states(await saga.ledger()).slice(4)).toEqual(['submitted', 'pending']);
    await answer('w');
    expect((await ended()).status).toBe('completed');
  });

  test('a read waits for the result that it refers to', async () => {
    const refers = { tool: 'get', args: { name: { $from: 'a.name' } } };
    const { saga, asked, answer, ended } = await start(['get:a', 'get:b', refers, 'get:c'], { slow: ['a'] });
    await reaches(saga, isConfirmed(1));
    expect(asked).toEqual(['a', 'b']);
    await answer('a');
    await ended();
    expect(asked).toEqual(['a', 'b', "a's", 'c']);
  });

  test.each([
    ...['either', 'guarded', 'checked', 'confirmed', 'counted'].map((tool) => [tool, `${tool}:b`]),
    ['in a group of one', { parallel: [stepOf('get:b')] }],
  ])('a read that is %s runs by itself', async (_, step) => {
    const { saga, asked, answer, hasAsked, ended } = await start(['get:a', step, 'get:c'], { slow: ['a', 'b'] });
    await hasAsked(1);
    expect(states(await saga.ledger())).toEqual(['submitted', 'pending', 'pending']);
    await answer('a');
    await hasAsked(2);
    expect(states(await saga.ledger())).toEqual(['confirmed', 'submitted', 'pending']);
    await answer('b');
    await ended();
    expect(asked).toEqual(['a', 'b', 'c']);
  });

  test('a broken postcondition stops the reads after it', async () => {
    const { asked, ended } = await start(['checked:bad', 'get:a', 'get:b']);
    expect([(await ended()).status, asked]).toEqual(['undone', ['bad']]);
  });

  test.each([
    ['approve', ['a', 'b', 'c']],
    ['reject', ['a']],
  ])('a gate opens after the reads before it, and holds those after it: %s', async (action, all) => {
    const gates = { private: ({ args }) => args.name === 'b' };
    const { root, ops, asked, answer, hasAsked, ended } = await start(['get:a', 'get:b', 'get:c'], {
      slow: ['a'],
      gates,
    });
    await hasAsked(1);
    expect((await root.ledger()).gates).toEqual([]);
    await answer('a');
    const [gate] = (await reaches(root, (ledger) => ledger.gates.length > 0)).gates;
    expect(asked).toEqual(['a']);
    await ops[action](root.id, { gate: gate.code, by });
    await ended();
    expect(asked).toEqual(all);
  });

  test('a read outside its scope stops those after it, and not those before', async () => {
    const scopes = { bot: { tools: ['get'], resources: ['item:a', 'item:c', 'item:z'] } };
    const outside = { tool: 'get', args: { name: { $from: 'z.name' } } };
    const { asked, ended } = await start([{ parallel: [stepOf('get:z')] }, 'get:a', outside, 'get:c'], { scopes });
    expect(states(await ended())).toEqual(['confirmed', 'confirmed', 'failed', unsent]);
    expect(asked).toEqual(['z', 'a']);
  });

  test('the first failure in the plan is the reason, and the ledger lists the later reads that ran', async () => {
    const failing = { a: [new Refused('no a')], b: [new Refused('no b')] };
    const steps = ['put:v', 'get:a', 'get:b', 'get:c', 'put:w'];
    const { saga, asked, answer, ended } = await start(steps, { slow: ['a'], failing });
    await reaches(saga, (ledger) => ledger.steps[2]?.state === 'failed' && isConfirmed(3)(ledger));
    await answer('a');
    const ledger = await ended();
    expect(ledger.reason).toContain('no a');
    expect(states(ledger)).toEqual(['undone', 'failed', 'failed', 'confirmed', unsent]);
    expect(asked).toEqual(['v', 'a', 'b', 'c', 'undo v']);
  });

  test("a later failure does not take away an earlier read's retries", async () => {
    const failing = { a: [new Unavailable('busy')], b: [new Refused('no b')] };
    const { saga, asked, answer } = await start(['get:a', 'get:b'], { slow: ['a'], failing });
    await reaches(saga, ({ steps }) => steps[1]?.state === 'failed');
    await answer('a');
    const ledger = await saga.wait();
    expect([states(ledger), asked]).toEqual([
      ['confirmed', 'failed'],
      ['a', 'b', 'a'],
    ]);
    expect(ledger.reason).toContain('no b');
  });

  const names = Array.from({ length: 30 }, (_, index) => `r${index}`);
  const reads = names.map((name) => `get:${name}`);

  test('at most 25 go at once, and a pause holds the rest', async () => {
    const { saga, root, ops, asked, answer, hasAsked, ended } = await start(reads, { slow: names.slice(0, 25) });
    await hasAsked(25);
    expect(states(await saga.ledger()).slice(24, 26)).toEqual(['submitted', 'pending']);
    await ops.pause(root.id, { by });
    await answer(...names.slice(0, 25));
    await reaches(root, ({ status }) => status === 'paused');
    expect(asked).toHaveLength(25);
    await ops.resume(root.id, { by });
    await ended();
    expect(asked.toSorted()).toEqual(names.toSorted());
  });

  test('a cancel waits for the reads that were sent, and sends no more', async () => {
    const { root, ops, asked, answer, hasAsked } = await start(['put:v', 'get:a', 'get:b', 'put:w'], {
      slow: ['a', 'b'],
    });
    await hasAsked(3);
    await ops.cancel(root.id, { by });
    await answer('b', 'a');
    const ledger = await reaches(root, ({ status }) => status === 'undone');
    expect(states(ledger).slice(0, 3)).toEqual(['undone', 'confirmed', 'confirmed']);
    expect(asked).toEqual(['v', 'a', 'b', 'undo v']);
  });
});
