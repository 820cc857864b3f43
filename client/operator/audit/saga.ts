// The records of one saga, with each step and each decision once, however many runs have held it.
import { isStored } from '../../../contract/blobs.js';
import { messageOf } from '../../../contract/errors.js';
import { canonical } from '../../../contract/json.js';
import type { Ledger, Step, Time } from '../../../contract/ledger.js';
import { redactLedger, redactWith } from '../../../contract/secrets.js';
import { isUndoable, remaining } from '../../../workflows/machine/step/effects.js';
import { wholeValue } from '../../blobs.js';
import type { Link } from '../../link.js';
import { callRecord, decisionRecord, ignoredRecord, sagaRecord, subjectOf, undoRecord } from './describe.js';
import { overlaps, type Selection } from './filter.js';
import { type Past, readIfKept } from './past.js';
import type { AuditRecord, CallRecord, EndRecord, GapRecord } from './records.js';
import { reversalOf } from './reversal.js';

export interface Reading {
  link: Link;
  selection: Selection;
  snapshots: boolean;
}

type Entry = Exclude<AuditRecord, EndRecord>;

/** The saga's own record comes first, if it or any other is selected. */
export async function* recordsOf(past: Past, reading: Reading): AsyncGenerator<Entry> {
  const { head } = past;
  const own = sagaRecord(redactWith(knowing(head, past.secrets), { ...head, steps: [] }));
  const moments = [head.startedAt, head.endedAt];
  let told = moments.some((at) => at && overlaps(reading.selection, at, at));
  if (told) yield own;
  for await (const record of contentsOf(past, reading)) {
    if (!told) yield own;
    told = true;
    yield record;
  }
}

/** A value that is secret in one run is secret in all. */
function knowing(ledger: Ledger, secrets: string[]): Ledger {
  const withAll = (step: Step): Step => ({ ...step, secrets: [...(step.secrets ?? []), ...secrets] });
  return { ...ledger, steps: ledger.steps.map((step, index) => (index === 0 ? withAll(step) : step)) };
}

async function* contentsOf(past: Past, reading: Reading): AsyncGenerator<Entry> {
  const { head, runs, lostBefore } = past;
  const gap = (reason: string): GapRecord => ({ type: 'gap', ...subjectOf(head), reason });
  if (lostBefore && overlaps(reading.selection, head.startedAt, lostBefore))
    yield gap(`some steps or decisions from before ${lostBefore} are past the namespace's retention`);
  if (head.live?.archive)
    yield gap('its older steps are in a blob store that could not be read, and are given as their last run held them');

  let earlier: Ledger | undefined;
  for (const run of [...runs, undefined]) {
    const ledger = run ? (await readIfKept(reading.link, run))?.ledger : head;
    if (!ledger) {
      yield gap(`its run ${run?.runId} passed the namespace's retention during the export`);
      continue;
    }
    if (earlier) yield* entriesOf(earlier, ledger, past, reading);
    earlier = ledger;
  }
  yield* entriesOf(head, undefined, past, reading);
}

/** A test for the entries that the next ledger does not take over. Equal entries count one by one. */
function leftBehind(takenOver: unknown[] = []): (entry: unknown) => boolean {
  const counts = new Map<string, number>();
  for (const key of takenOver.map(canonical)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return (entry) => {
    const key = canonical(entry);
    const count = counts.get(key) ?? 0;
    counts.set(key, count - 1);
    return count <= 0;
  };
}

/** What `ledger` is the last to hold, in the order of time. */
async function* entriesOf(
  given: Ledger,
  next: Ledger | undefined,
  past: Past,
  reading: Reading,
): AsyncGenerator<Entry> {
  const { head } = past;
  const ledger = knowing(given, past.secrets);
  const left = remaining(ledger, (step) =>
    isUndoable(step) ? 'it has not been undone' : `it is ${step.call?.reversibility}`,
  );
  const shown = redactLedger({ ...ledger, remaining: left });
  const subject = subjectOf(head);
  const kept = new Set(next?.steps.map(({ id }) => id));
  const inHead = new Set(head.steps.map(({ id }) => id));
  const heldLater = (id: string): boolean =>
    next !== undefined && (inHead.has(id) || (past.lastHeld.get(id) ?? 0) > given.revision);
  const isLastOf = (entries: unknown[], takenOver?: unknown[]): ((entry: unknown, index: number) => boolean) => {
    const test = leftBehind(takenOver);
    return (_entry, index) => test(entries[index]);
  };

  const call = (step: Step): CallRecord => {
    const remains = shown.remaining
      .filter((each) => each.step === step.id)
      .map(({ certain, reason }) => ({ certain, reason }));
    return callRecord(subject, step, { reverse: reversalOf(step, head, Date.now()), remains }, reading.snapshots);
  };
  // A decision comes before what it set off in the same millisecond.
  const records = [
    ...shown.decisions.filter(isLastOf(ledger.decisions, next?.decisions)).map((each) => decisionRecord(subject, each)),
    ...shown.steps
      .filter(({ id }) => !kept.has(id) && !heldLater(id))
      .flatMap((step) => [call(step), undoRecord(subject, step) ?? []].flat()),
    ...shown.ignored.filter(isLastOf(ledger.ignored, next?.ignored)).map((each) => ignoredRecord(subject, each)),
  ].filter((record) => overlaps(reading.selection, ...timesOf(record, head)));

  const steps = new Map(ledger.steps.map((step) => [step.id, step]));
  const order = ({ at }: { at?: Time }): number => (at ? Date.parse(at) : Number.MAX_SAFE_INTEGER);
  for (const record of records.sort((a, b) => order(a) - order(b))) {
    const held = record.type === 'call' ? steps.get(record.step) : undefined;
    const { whole, lost } = held ? await wholeStep(held, reading) : { whole: undefined, lost: [] };
    if (whole && whole !== held) yield call(redactWith({ ...ledger, steps: [...ledger.steps, whole] }, whole));
    else yield record;
    for (const reason of lost) yield { type: 'gap', ...subject, step: held?.id, reason };
  }
}

/** A step that was never attempted has no time of its own, and counts for as long as its saga. */
function timesOf(record: { type: string; at?: Time; endedAt?: Time }, saga: Ledger): [Time, Time | undefined] {
  if (!record.at) return [saga.startedAt, saga.endedAt];
  return [record.at, record.type === 'call' || record.type === 'undo' ? record.endedAt : record.at];
}

/** The step with its large values read from the blob store. One that cannot be read stays a reference with a preview. */
async function wholeStep(step: Step, { link, snapshots }: Reading): Promise<{ whole: Step; lost: string[] }> {
  let whole = step;
  const lost: string[] = [];
  for (const field of ['args', 'result', ...(snapshots ? (['before', 'after'] as const) : [])] as const) {
    const value = step[field];
    if (!isStored(value)) continue;
    try {
      whole = { ...whole, [field]: await wholeValue(link, value) };
    } catch (error) {
      lost.push(`only a preview of its "${field}" is given. ${messageOf(error)}`);
    }
  }
  return { whole, lost };
}
