// The tools, on any database.
import { withDiagnosis } from '../../contract/catalog/diagnosis.js';
import { Refused } from '../../contract/errors.js';
import type { JsonObject } from '../../contract/common/json.js';
import { LIMITS } from '../../contract/limits.js';
import { truncate } from '../../contract/common/text.js';
import type { HookContext, RunContext, Tool, UndoContext } from '../../contract/tool.js';
import { holdBarrier, readBarrier, type Receipt, type Restored, writeBarrier } from './barrier.js';
import type { Database, Mode, Sql } from './database.js';
import { diagnoseTables } from './diagnose.js';
import { type Args, descriptionOf, inputOf, outputOf } from './input.js';
import { editedRows, isRestored, onlyStamped, rowStatuses, stateNow } from './inspect.js';
import { BARRIER_TABLE, type Operation, OPERATIONS, type Settings } from './options.js';
import { rowParts } from './parts.js';
import { findAffectedRows } from './affected-rows.js';
import { checkUndo, needsTrial, whyUndoFails } from './trial-undo.js';
import { requestOf, select } from './request.js';
import { restore } from './restore.js';
import { describeSelect, describeUndo, describeWrite } from './describe.js';
import { Session } from './session.js';
import { lockStampedTables } from './stamps.js';
import { sameState, type State, stateBefore } from './state.js';
import { write } from './write.js';

type Context = HookContext<Args>;
type Transact = <T>(mode: Mode, context: Context, work: (session: Session) => Sql<T>) => Promise<T>;

const NO_RECORD = `${BARRIER_TABLE} has no record of the call: it never arrived, or its record has expired`;

export function sqlTools(database: Database, settings: Settings): Tool[] {
  const transact: Transact = (mode, context, work) =>
    database.transact(
      mode,
      context,
      work(new Session(database.dialect, settings, mode === 'write' || mode === 'trial', context)),
    );

  const tools = OPERATIONS.flatMap((operation): Tool[] => {
    const tables = [...settings.tables].flatMap(([name, { operations }]) =>
      operations.includes(operation) ? name : [],
    );
    if (tables.length === 0) return [];
    const surface = {
      name: `${settings.name}.${operation}`,
      description: descriptionOf(operation, tables, settings),
      input: inputOf(operation, tables, settings),
      output: outputOf(operation),
    };
    if (operation !== 'select') return [{ ...surface, ...writing(operation, transact, settings) }];
    return [
      {
        ...surface,
        reversibility: 'read',
        run: (context: Context) => transact('read', context, (session) => select(session, context.args)),
        describe: ({ args }: Context) => describeSelect(args),
      },
    ];
  });
  return withDiagnosis(tools, () => diagnoseTables(database, settings));
}

interface Inspection {
  state: State;
  resources: string[];
  needsTrial: boolean;
}

function writing(operation: Operation, transact: Transact, settings: Settings): Omit<Tool, 'name'> {
  // The hooks of one preparation share their `args`, so the tier comes from the very reading that is kept as `before`.
  const inspections = new WeakMap<Args, Inspection>();
  const inspectionOf = async (context: Context): Promise<Inspection> =>
    inspections.get(context.args) ??
    withTrialUndo(context, await transact('read', context, (session) => inspectCall(session, operation, context)));

  async function withTrialUndo(context: Context, inspection: Inspection): Promise<Inspection> {
    if (!inspection.needsTrial) return inspection;
    const irreversible = await whyUndoFails(
      (work) => transact('trial', context, work),
      (session) => requestOf(session, operation, context.args, context.startedAt),
    );
    return irreversible
      ? { ...inspection, state: { ...inspection.state, irreversible, failedTrial: true } }
      : inspection;
  }

  return {
    idempotency: 'key',
    keyLifetime: settings.keepFor,
    undoWindow: settings.keepFor,
    // A lookup waits for a transaction that holds the key, and no other commits after `notAfter`. This allows for clock skew.
    settleWithin: '5s',
    // An outcome stays unknown only when the barrier cannot be read, and an undo needs that too.
    onUnknown: 'ask',
    reversibility: async (context: Context) =>
      (await inspectionOf(context)).state.irreversible === undefined ? 'compensable' : 'irreversible',
    resources: async (context: Context) => (await inspectionOf(context)).resources,
    async snapshot(context: Context) {
      const seen = await transact<State | Inspection>('read', context, function* (session) {
        const receipt = yield* receiptOf(session, context, readBarrier);
        return receipt ? yield* stateNow(session, receipt) : yield* inspectCall(session, operation, context);
      });
      if (!('state' in seen)) return seen;
      const inspection = await withTrialUndo(context, seen);
      inspections.set(context.args, inspection);
      return inspection.state;
    },
    same: sameState,
    stateParts: (context: Context) =>
      transact('read', context, function* (session) {
        const receipt = yield* receiptOf(session, context, readBarrier);
        return receipt ? yield* rowParts(session, receipt) : { parts: [] };
      }),
    // The state after a write keeps the digest from before it only if no row differs, whatever triggers did.
    changedNothing: ({ before, after }: Context & { before: State; after?: State }) => after?.digest === before.digest,
    async run(context: RunContext<Args>) {
      const { result, after } = await transact('write', context, (session) => call(session, operation, context));
      context.wrote(after, { shown: true });
      return result;
    },
    async lookup(context: Context) {
      const receipt = await transact('settle', context, (session) => receiptOf(session, context, holdBarrier));
      if (receipt) return { result: receipt.result, after: receipt.after };
      if (Date.now() < context.startedAt.getTime() + settings.keepFor) return null;
      throw new Error(`the call is older than keepFor, so its row in ${BARRIER_TABLE} may have expired`);
    },
    undo: (context: UndoContext<Args>) => transact('write', context, (session) => undo(session, context)),
    verifyUndo: (context: UndoContext<Args>) => transact('settle', context, (session) => isUndone(session, context)),
    preview({ args, before }: Context & { before: State }) {
      const { digest, failedTrial, write, ...seen } = before;
      return { table: args.table, ...seen };
    },
    describe: ({ args, before }: Context & { before: State }) => describeWrite(operation, args, before),
    describeUndo: ({ args, before, after }: Context & { before: State; after?: State }) =>
      describeUndo(operation, args, before, after),
  };
}

function* receiptOf(session: Session, { key, args }: Context, read: typeof readBarrier): Sql<Receipt | undefined> {
  const receipt = (yield* read(session, key))?.receipt;
  // Looking the table up under the config's name for it is what lets its columns be shown.
  if (receipt) yield* session.table(args.table);
  return receipt;
}

function* inspectCall(session: Session, operation: Operation, { args, startedAt }: Context): Sql<Inspection> {
  const request = yield* requestOf(session, operation, args, startedAt);
  const reach = yield* findAffectedRows(session, request);
  const state = stateBefore(session, request, reach);
  const { name, key } = request.table;
  const whole = (table: string): string => `${session.settings.name}:${table}`;
  const rows: JsonObject[] = args.values ? [args.values] : state.rows;
  const keyed = (row: JsonObject): boolean => key.length > 0 && key.every((column) => Object.hasOwn(row, column));
  const one = (row: JsonObject): string =>
    key.map((column) => (typeof row[column] === 'string' ? row[column] : JSON.stringify(row[column]))).join(',');
  const byRow =
    rows.length === state.count && rows.length > 0 && rows.length <= LIMITS.resources / 2 && rows.every(keyed);
  const own = byRow ? rows.map((row) => truncate(`${whole(name)}/${one(row)}`, 300)) : [whole(name)];
  const resources = [...own, ...Object.keys(state.cascades ?? {}).map(whole)].slice(0, LIMITS.resources);
  return { state, resources, needsTrial: needsTrial(reach) };
}

function* call(session: Session, operation: Operation, context: RunContext<Args>): Sql<Receipt> {
  const { key, args, startedAt, notAfter } = context;
  const barrier = yield* holdBarrier(session, key);
  if (barrier?.receipt) return barrier.receipt;
  if (barrier) throw new Refused('the call arrived after its undo');
  const receipt = yield* write(session, yield* requestOf(session, operation, args, startedAt), context.before as State);
  yield* checkUndo(session, receipt);
  yield* writeBarrier(session, key, { receipt }, notAfter);
  return receipt;
}

function* undo(session: Session, context: UndoContext<Args>): Sql<Restored> {
  const { key, forwardKey, args, force, notAfter } = context;
  const { receipt, undone: already, overwritten = [] } = (yield* holdBarrier(session, forwardKey)) ?? {};
  if (already && !isSuperseded(already, key)) return already;
  if (!receipt && context.result !== undefined)
    throw new Refused(`its before-image is no longer in ${BARRIER_TABLE}; restore the rows by hand`);
  yield* session.table(args.table);
  if (receipt) yield* lockStampedTables(session, receipt);
  if (receipt && force) overwritten.push(...(yield* editedRows(session, receipt)));
  // With no receipt the call may still be on its way, and this barrier stops it.
  const undone = receipt ? yield* restore(session, receipt, force, notAfter) : { residue: NO_RECORD };
  yield* writeBarrier(session, forwardKey, { receipt, undone: { ...undone, key }, overwritten }, notAfter);
  return undone;
}

/** If an undo found rows that someone else had restored, a later undo of the same call must run again. */
const isSuperseded = (undone: Restored & { key?: string }, key: string): boolean =>
  undone.alreadyBack !== undefined && undone.key !== key;

/** An undo reads its rows back before it commits, so an edit since then does not count against it. */
function* isUndone(session: Session, { key, forwardKey }: UndoContext<Args>): Sql<boolean | Restored> {
  const { receipt, undone } = (yield* holdBarrier(session, forwardKey)) ?? {};
  if (undone && !isSuperseded(undone, key)) return (undone.residue ?? undone.alreadyBack) ? undone : true;
  if (!receipt || receipt.before.irreversible) return false;
  return (yield* rowStatuses(session, receipt)).every((one) => isRestored(one) && !(onlyStamped(one) && one.untouched));
}
