// The records of one saga, with each step and each decision once, however many runs have held it.
import { isStored } from '../../../contract/blobs.js';
import { messageOf } from '../../../contract/errors.js';
import { canonical, type Json } from '../../../contract/common/json.js';
import type { Ledger, Step, Time } from '../../../contract/ledger/ledger.js';
import { redactLedger, redactWith } from '../../../contract/secrets/redact.js';
import { isUndoable, remainingEffects } from '../../../workflows/machine/index.js';
import { wholeValue } from '../../blobs.js';
import type { Link } from '../../link.js';
import { callRecord, decisionRecord, ignoredRecord, sagaRecord, subjectOf, undoRecord } from './describe.js';
import { overlaps, type Selection } from './filter.js';
import { type EarlierRuns, readIfKept } from './earlier-runs.js';
import type { AuditRecord, CallRecord, EndRecord, GapRecord, Subject } from './records.js';
import { reversalOf } from './reversal.js';
import { branchRecord, isInScope, type Scope, subjectOfDecision, subjectOfStep, turnRecord } from './tree.js';

export interface AuditRequest {
  link: Link;
  selection: Selection;
  snapshots: boolean;
}

type Entry = Exclude<AuditRecord, EndRecord>;

/** What the runs so far have held: whose each step is, and the branches and turns that have their records. */
interface Seen {
  subjects: Map<string, Subject>;
  recorded: Set<string>;
}

/** The saga's own record comes first, if it or any other is selected. */
export async function* recordsOf(history: EarlierRuns, request: AuditRequest, scope: Scope): AsyncGenerator<Entry> {
  const { head } = history;
  const own = sagaRecord(redactWith(withSecrets(head, history.secrets), { ...head, steps: [] }));
  const moments = [head.startedAt, head.endedAt];
  let told = isInScope(scope, own) && moments.some((at) => at && overlaps(request.selection, at, at));
  if (told) yield own;
  for await (const record of contentsOf(history, request)) {
    // A gap that names no step may be in any branch.
    if (!isInScope(scope, record) && !(record.type === 'gap' && record.step === undefined)) continue;
    if (!told) yield own;
    told = true;
    yield record;
  }
}

/** A value that is secret in one run is secret in all. */
function withSecrets(ledger: Ledger, secrets: string[]): Ledger {
  const withAll = (step: Step): Step => ({ ...step, secrets: [...(step.secrets ?? []), ...secrets] });
  return { ...ledger, steps: ledger.steps.map((step, index) => (index === 0 ? withAll(step) : step)) };
}

async function* contentsOf(history: EarlierRuns, request: AuditRequest): AsyncGenerator<Entry> {
  const { head, runs, lostBefore } = history;
  const gap = (reason: string): GapRecord => ({ type: 'gap', ...subjectOf(head), reason });
  if (lostBefore && overlaps(request.selection, head.startedAt, lostBefore))
    yield gap(`some steps or decisions from before ${lostBefore} are past the namespace's retention`);
  if (head.live?.archive)
    yield gap('its older steps are in a blob store that could not be read, and are given as their last run held them');

  const seen: Seen = { subjects: new Map(), recorded: new Set() };
  let earlier: Ledger | undefined;
  for (const run of [...runs, undefined]) {
    const ledger = run ? (await readIfKept(request.link, run))?.ledger : head;
    if (!ledger) {
      yield gap(`its run ${run?.runId} passed the namespace's retention during the export`);
      continue;
    }
    if (earlier) yield* entriesOf(earlier, ledger, history, request, seen);
    earlier = ledger;
  }
  yield* entriesOf(head, undefined, history, request, seen);
}

/** A test for the entries that the next run's ledger does not carry over. Equal entries count one by one. */
function notCarriedOver(carriedOver: unknown[] = []): (entry: unknown) => boolean {
  const counts = new Map<string, number>();
  for (const key of carriedOver.map(canonical)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return (entry) => {
    const key = canonical(entry);
    const count = counts.get(key) ?? 0;
    counts.set(key, count - 1);
    return count <= 0;
  };
}

/** The records of what no later run holds, in time order. */
async function* entriesOf(
  given: Ledger,
  next: Ledger | undefined,
  history: EarlierRuns,
  request: AuditRequest,
  { subjects, recorded }: Seen,
): AsyncGenerator<Entry> {
  const { head } = history;
  const ledger = withSecrets(given, history.secrets);
  const left = remainingEffects(ledger, (step) =>
    isUndoable(step) ? 'it has not been undone' : `it is ${step.call?.reversibility}`,
  );
  const shown = redactLedger({ ...ledger, remaining: left });
  const subject = subjectOf(head);
  for (const step of shown.steps)
    if (step.live?.branch ?? step.live?.turn) subjects.set(step.id, subjectOfStep(shown, step));
  const whose = (step: string | undefined): Subject => subjects.get(step ?? '') ?? subject;
  const later = (next ? [next, head] : []).flatMap(({ live }) => [...(live?.branches ?? []), ...(live?.turns ?? [])]);
  const staying = new Set(later.map(({ id }) => id));
  const leaving = <Held extends { id: string }>(all: Held[] = []): Held[] =>
    all.filter(({ id }) => !staying.has(id) && !recorded.has(id) && recorded.add(id));
  const kept = new Set(next?.steps.map(({ id }) => id));
  const inHead = new Set(head.steps.map(({ id }) => id));
  const heldLater = (id: string): boolean =>
    next !== undefined && (inHead.has(id) || (history.lastHeld.get(id) ?? 0) > given.revision);
  const isLastOf = (entries: unknown[], carriedOver?: unknown[]): ((entry: unknown, index: number) => boolean) => {
    const test = notCarriedOver(carriedOver);
    return (_entry, index) => test(entries[index]);
  };

  const call = (step: Step): CallRecord => {
    const remains = shown.remaining
      .filter((each) => each.step === step.id)
      .map(({ certain, reason }) => ({ certain, reason }));
    return callRecord(
      whose(step.id),
      step,
      { reverse: reversalOf(step, head, request.link.backend.now()), remains },
      request.snapshots,
    );
  };
  // A decision comes before what it set off in the same millisecond.
  const records = [
    ...leaving(shown.live?.turns).map((turn) => turnRecord(shown, turn)),
    ...leaving(shown.live?.branches).map((branch) => branchRecord(shown, branch)),
    ...shown.decisions
      .filter(isLastOf(ledger.decisions, next?.decisions))
      .map((each) => decisionRecord(subjectOfDecision(shown, each, subjects), each)),
    ...shown.steps
      .filter(({ id }) => !kept.has(id) && !heldLater(id))
      .flatMap((step) => [call(step), undoRecord(whose(step.id), step) ?? []].flat()),
    ...shown.ignored.filter(isLastOf(ledger.ignored, next?.ignored)).map((each) => ignoredRecord(subject, each)),
  ].filter((record) => overlaps(request.selection, ...timesOf(record, head)));

  const steps = new Map(ledger.steps.map((step) => [step.id, step]));
  const order = ({ at }: { at?: Time }): number => (at ? Date.parse(at) : Number.MAX_SAFE_INTEGER);
  for (const record of records.sort((a, b) => order(a) - order(b))) {
    const held = record.type === 'call' ? steps.get(record.step) : undefined;
    const { whole, lost } = held ? await wholeStep(held, request) : { whole: undefined, lost: [] };
    if (whole && whole !== held) yield call(redactWith({ ...ledger, steps: [...ledger.steps, whole] }, whole));
    else yield record;
    for (const reason of lost) yield { type: 'gap', ...whose(held?.id), step: held?.id, reason };
  }
}

/** A step that was never attempted has no time of its own, and counts for as long as its saga. */
function timesOf(record: { type: string; at?: Time; endedAt?: Time }, saga: Ledger): [Time, Time | undefined] {
  if (!record.at) return [saga.startedAt, saga.endedAt];
  return [record.at, record.type === 'call' || record.type === 'undo' ? record.endedAt : record.at];
}

/** The step with its large values read from the blob store. One that cannot be read stays a reference with a preview. */
async function wholeStep(step: Step, { link, snapshots }: AuditRequest): Promise<{ whole: Step; lost: string[] }> {
  let whole = step;
  const lost: string[] = [];
  const read = (field: string, value: Json): Promise<Json> =>
    wholeValue(link, value).catch((error: unknown) => {
      lost.push(`only a preview of its "${field}" is given. ${messageOf(error)}`);
      return value;
    });
  for (const field of ['args', 'result', ...(snapshots ? (['before', 'after'] as const) : [])] as const) {
    const value = step[field];
    if (isStored(value)) whole = { ...whole, [field]: await read(field, value) };
  }
  for (const [index, edit] of (step.edits ?? []).entries()) {
    if (!isStored(edit.replaced.args)) continue;
    const replaced = { ...edit.replaced, args: await read('edits', edit.replaced.args) };
    whole = { ...whole, edits: whole.edits?.with(index, { ...edit, replaced }) };
  }
  return { whole, lost };
}
