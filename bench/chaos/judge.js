// Compares what a saga reported with the provider's record. It imports nothing, so it shares no mistake with an engine.

const AT_REST = ['completed', 'undone', 'partly-undone', 'stuck', 'abandoned', 'terminated'];
const NEVER_HAPPENED = ['pending', 'awaiting-approval', 'rejected', 'skipped', 'failed'];

/** A write of these replaces a value. A write of any other effect adds to a count. */
const replaces = (effect) => effect === 'record' || effect === 'ticket';

/** What one step did to the world. `commits` are in order, and those of other sagas are marked `foreign`. */
function traceOf({ id, effect, args }, kind, commits) {
  const all = commits.filter(({ step, foreign }) => step === id && !foreign);
  // Writing the value that a record already holds changes nothing.
  const changes = all.filter(
    ({ op, replaced, value }) => ['call', 'undo'].includes(op) && (!replaces(effect) || replaced !== value),
  );
  const own = changes.filter(({ redelivered }) => !redelivered || kind === 'keys');
  const calls = own.filter(({ op }) => op === 'call');
  const undos = own.filter(({ op }) => op === 'undo');
  const history = commits.filter(({ resource }) => resource === args?.resource);
  const later = calls[0] ? history.slice(history.indexOf(calls[0])).filter(({ foreign }) => foreign) : [];
  // Another saga's undo restores its own snapshot, which may hold this step's value.
  const last = history.at(-1);
  const cameBack = later.includes(last) && last.value === calls[0].value && last.value !== history[0].replaced;
  return {
    id,
    effect,
    calls,
    undos,
    own,
    redelivered: changes.length - own.length,
    edits: [...all.filter(({ op }) => op === 'edit'), ...later.filter(({ value }) => value !== calls[0].value)],
    stands: replaces(effect) ? own.at(-1)?.op === 'call' || cameBack : calls.length !== undos.length,
    hidden: all.some(({ op }) => op === 'hide'),
    /** Its call wrote the value that another saga had left, so there is nothing to be wrong about. */
    changedNothing: changes.length === 0 && all.some(({ op }) => op === 'call'),
  };
}

function* duplicates({ id, effect, calls, undos }) {
  if (calls.length > 1) yield `${id} took effect ${calls.length} times`;
  else if (undos.length > calls.length && (!replaces(effect) || undos.length > 1))
    yield `${id} had ${calls.length} calls and ${undos.length} undos`;
}

function* overwrites({ id, effect, own, calls, undos, edits }) {
  if (effect === 'stock') {
    const lost = own.find(({ op, replaced, value }) => value !== replaced + (op === 'call' ? 1 : -1));
    if (lost) yield `${id} wrote ${lost.value} over ${lost.replaced}, and lost another update of ${lost.resource}`;
  }
  // A call is meant to replace what it finds, once. Its undo must put that back, and must replace nothing else.
  for (const { value, at } of edits) {
    const over = own.find((write) => write.replaced === value && write.at >= at);
    if (over && over !== calls[0]) yield `the ${over.op} of ${id} wrote over "${value}"`;
    else if (over && undos.some((undo) => undo.value !== value)) yield `the undo of ${id} did not put back "${value}"`;
  }
}

function* unapproved({ id, effect, calls }, { approvedAt = Infinity, intervention }, requests) {
  if (effect !== 'mail') return;
  const early = requests.some(({ step, op, at }) => step === id && op === 'call' && at < approvedAt);
  if (early) yield `${id} was sent without an approval`;
  else if (intervention?.action === 'reset' && calls.slice(1).some(({ at }) => at >= intervention.at))
    yield `${id} was sent again after a reset, on the old approval`;
}

function stateIsTrue(state, { effect, calls, undos, stands }, listed) {
  if (NEVER_HAPPENED.includes(state)) return calls.length === 0;
  if (state === 'submitted') return undos.length === 0 && listed?.certain === false;
  if (state === 'confirmed') return stands && undos.length === 0;
  if (state === 'undoing') return calls.length > 0;
  if (state === 'kept') return stands || listed?.certain === false;
  if (state !== 'undone' || calls.length === 0 || stands) return false;
  return effect !== 'record' || undos.at(-1).value === calls[0].replaced;
}

/**
 * After a DELETE with no answer, a ticket that is hidden looks the same as one that is gone. A ledger may count that
 * as undone, if it shows the lost answer and says that the undo is not verified.
 */
function isUnproven({ steps = [] }, { id, hidden, stands }) {
  const { state, undo } = steps.find((step) => step.id === id) ?? {};
  if (!hidden || !stands || state !== 'undone' || undo?.verified !== false) return false;
  return undo.attempts.some(({ outcome, unsent }) => outcome === 'unknown' && !unsent);
}

function* lies(ledger, traces) {
  const { status, steps = [], remaining = [], stuck } = ledger;
  // A terminated textbook saga reports nothing, so it says nothing false.
  if (status === 'terminated') return;
  if ((status === 'completed' || status === 'undone') && remaining.length > 0)
    yield `${status}, with effects remaining`;
  if (status === 'partly-undone' && remaining.length === 0) yield 'partly-undone, with nothing remaining';
  for (const trace of traces) {
    const { id, calls, undos, stands, edits, changedNothing } = trace;
    if (changedNothing || isUnproven(ledger, trace)) continue;
    const truth = `the provider has ${calls.length} calls and ${undos.length} undos`;
    const listed = remaining.find(({ step }) => step === id);
    if (status === 'completed') {
      if (!stands) yield `completed, but ${id} is not in effect: ${truth}`;
    } else if (stands && !listed) yield `${status}, and ${id} is not listed as remaining: ${truth}`;
    if (listed?.certain && !stands) yield `${id} is listed as certain to remain: ${truth}`;

    const step = steps.find((each) => each.id === id);
    if (step && !stateIsTrue(step.state, trace, listed)) yield `${id} is ${step.state}: ${truth}`;
    if (step?.accepted && !calls.some(({ acceptedAt }) => acceptedAt)) yield `${id} was never answered 202`;
    if (step?.result && !calls.some((call) => call.id === step.result.id)) yield `the result of ${id} is not its own`;
    // With no `after`, the ledger says only that it cannot tell whose state this is.
    if (stuck?.cause === 'conflict' && stuck.step === id && edits.length === 0 && step?.after !== undefined)
      yield `stuck on a conflict at ${id}, which nobody edited`;
  }
  if (stuck?.cause === 'past-point-of-no-return') {
    const mail = traces.find(({ effect }) => effect === 'mail');
    if (!remaining.some(({ step }) => step === mail?.id)) yield 'stuck past a point of no return that it never passed';
  }
}

/** A write that is still queued counts as done only for a ledger that says that it is not sure of it. */
function admits({ steps = [], remaining = [] } = {}, { step: id, op }) {
  const uncertain = remaining.some(({ step, certain }) => step === id && certain === false);
  return uncertain || (op === 'call' && steps.some((step) => step.id === id && step.accepted));
}

/**
 * `requests` are this saga's. `commits` are its own, and those of other sagas on a record that it shares.
 * Each list in the verdict holds one sentence for each finding.
 */
export function judge({ id, kind, steps }, story, { commits, requests }) {
  const marked = commits.map((commit) => ({ ...commit, foreign: commit.saga !== id }));
  const tracesAt = (time, ledger) => {
    const landed = marked.filter(
      (commit) => commit.at <= time || (commit.acceptedAt <= time && admits(ledger, commit)),
    );
    return steps.map((step) => traceOf(step, kind, landed));
  };
  const traces = tracesAt(Infinity);
  const last = story.restedAt === undefined ? undefined : story.reports.at(-1);
  const status = last?.ledger.status;
  // Each report must be true when it is read. The last must stay true after every late request has landed.
  const untrue = story.reports.flatMap(({ at, ledger }) => [...lies(ledger, tracesAt(at, ledger))]);
  if (last) untrue.push(...lies(last.ledger, traces));
  return {
    status,
    duplicated: traces.flatMap((trace) => [...duplicates(trace)]),
    overwritten: traces.flatMap((trace) => [...overwrites(trace)]),
    unapproved: traces.flatMap((trace) => [...unapproved(trace, story, requests)]),
    untrue: [...new Set(untrue)],
    restless: AT_REST.includes(status) ? [] : [story.errors?.at(-1) ?? `it was left ${status ?? 'unstarted'}`],
    unproven: last ? traces.filter((trace) => isUnproven(last.ledger, trace)).length : 0,
    redelivered: traces.reduce((sum, { redelivered }) => sum + redelivered, 0),
  };
}
