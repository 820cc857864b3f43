// A provider that inserts rows one by one and deduplicates nothing, so a row that is sent twice shows twice.
import { defineTool, Refused, z } from 'takeback';

/**
 * `stops` and `undoStops` say what each attempt does: a number is how many rows it handles before its connection
 * drops, and an error is thrown at once. Further attempts succeed.
 */
export function batchWorld({ stops = [], undoStops = [], ...fields } = {}) {
  const world = { rows: [], written: [], removed: [], runs: [], undos: [] };
  function each(ids, stop, handle) {
    if (stop instanceof Error) throw stop;
    ids.slice(0, stop).forEach(handle);
    if (stop !== undefined) throw new Error('connection reset');
  }
  const rest = (ids, done) => ids.filter((id) => !done?.ids.includes(id));
  const insert = defineTool({
    name: 'insert',
    input: z.object({ ids: z.array(z.int()) }),
    output: z.object({ ids: z.array(z.int()) }),
    reversibility: 'compensable',
    resumable: true,
    resources: ['rows'],
    timeout: '2s',
    settleWithin: '10s',
    run({ args, done, key, restKey }) {
      world.runs.push({ done, key, restKey });
      each(rest(args.ids, done), stops.shift(), (id) => (world.rows.push(id), world.written.push(id)));
      return { ids: args.ids };
    },
    lookup({ args }) {
      const ids = args.ids.filter((id) => world.rows.includes(id));
      const after = [...new Set(world.written)];
      if (ids.length === 0) return null;
      return ids.length < args.ids.length ? { partly: { ids }, after } : { result: { ids }, after };
    },
    undo({ result, done }) {
      world.undos.push({ result, done });
      each(rest(result.ids, done), undoStops.shift(), (id) => {
        world.rows = world.rows.filter((row) => row !== id);
        world.removed.push(id);
      });
    },
    verifyUndo({ result }) {
      const ids = result.ids.filter((id) => !world.rows.includes(id));
      return ids.length === result.ids.length || (ids.length > 0 && { partly: { ids } });
    },
    ...(typeof fields.with === 'function' ? fields.with(world) : fields),
  });
  const fail = defineTool({
    name: 'fail',
    reversibility: 'compensable',
    run: () => Promise.reject(new Refused('no')),
    undo() {},
  });
  return { world, tools: [insert, fail] };
}

export const INSERT = { id: 'rows', tool: 'insert', args: { ids: [1, 2, 3, 4] } };
export const FAIL = { id: 'fail', tool: 'fail', args: {} };
