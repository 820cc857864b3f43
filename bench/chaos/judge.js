// Compares what a saga reported with the provider's record. It imports nothing, so it shares no mistake with an engine.

const AT_REST = ['completed', 'undone', 'partly-undone', 'stuck', 'abandoned', 'terminated'];
const NEVER_HAPPENED = ['pending', 'awaiting-approval', 'rejected', 'skipped', 'failed'];

/** What one step did to the world. */
function traceOf({ id, effect }, kind, commits) {
  const all = commits.filter(({ step }) => step === id);
  // Writing the value that a record already holds changes nothing.
  const changes = all.filter(({ op, replaced, value }) => op !== 'edit' && (effect !== 'record' || replaced !== value));
  const own = changes.filter(({ redelivered }) => !redelivered || kind === 'keys');
  const calls = own.filter(({ op }) => op === 'call');
  const undos = own.filter(({ op }) => op === 'undo');
  return {
    id,
    effect,
    calls,
    undos,
    own,
    redelivered: changes.length - own.length,
    edits: all.filter(({ op }) => op === 'edit'),
    stands: effect === 'record' ? own.at(-1)?.op === 'call' : calls.length !== undos.length,
  };
}

function* duplicates({ id, effect, calls, undos }) {
  if (calls.length > 1) yield `${id} took effect ${calls.length} times`;
  else if (undos.length > calls.length && (effect !== 'record' || undos.length > 1))
    yield `${id} had ${calls.length} calls and ${undos.length} undos`;
}

function* overwrites({ id, effect, own, calls, undos, edits }) {
  if (effect === 'stock') {
    const lost = own.find(({ op, replaced, value }) => value !== replaced + (op === 'call' ? 1 : -1));
    if (lost) yield `${id} wrote ${lost.value} over ${lost.replaced}, and lost another update of ${lost.resource}`;
  }
  // A call is meant to replace what it finds, once. Its undo must put that back, and must replace nothing else.
  for (const { value } of edits) {
    const over = own.find(({ replaced }) => replaced === value);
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

function* lies({ status, steps = [], remaining = [], stuck }, traces) {
  // A terminated textbook saga reports nothing, so it says nothing false.
  if (status === 'terminated') return;
  if ((status === 'completed' || status === 'undone') && remaining.length > 0)
    yield `${status}, with effects remaining`;
  if (status === 'partly-undone' && remaining.length === 0) yield 'partly-undone, with nothing remaining';
  for (const trace of traces) {
    const { id, calls, undos, stands, edits } = trace;
    const truth = `the provider has ${calls.length} calls and ${undos.length} undos`;
    const listed = remaining.find(({ step }) => step === id);
    if (status === 'completed') {
      if (!stands) yield `completed, but ${id} is not in effect: ${truth}`;
    } else if (stands && !listed) yield `${status}, and ${id} is not listed as remaining: ${truth}`;
    if (listed?.certain && !stands) yield `${id} is listed as certain to remain: ${truth}`;

    const step = steps.find((each) => each.id === id);
    if (step && !stateIsTrue(step.state, trace, listed)) yield `${id} is ${step.state}: ${truth}`;
    if (step?.result && !calls.some((call) => call.id === step.result.id)) yield `the result of ${id} is not its own`;
    if (stuck?.cause === 'conflict' && stuck.step === id && edits.length === 0)
      yield `stuck on a conflict at ${id}, which nobody edited`;
  }
  if (stuck?.cause === 'past-point-of-no-return') {
    const mail = traces.find(({ effect }) => effect === 'mail');
    if (!remaining.some(({ step }) => step === mail?.id)) yield 'stuck past a point of no return that it never passed';
  }
}

/** `commits` and `requests` are this saga's. Each list in the verdict holds one sentence for each finding. */
export function judge({ kind, steps }, story, { commits, requests }) {
  const tracesAt = (time) => {
    const landed = commits.filter(({ at }) => at <= time);
    return steps.map((step) => traceOf(step, kind, landed));
  };
  const traces = tracesAt(Infinity);
  const last = story.restedAt === undefined ? undefined : story.reports.at(-1);
  const status = last?.ledger.status;
  return {
    status,
    duplicated: traces.flatMap((trace) => [...duplicates(trace)]),
    overwritten: traces.flatMap((trace) => [...overwrites(trace)]),
    unapproved: traces.flatMap((trace) => [...unapproved(trace, story, requests)]),
    // The last report must stay true after every late request has landed; an earlier one, until the operator acted.
    untrue: story.reports.flatMap((report) => [...lies(report.ledger, report === last ? traces : tracesAt(report.at))]),
    restless: AT_REST.includes(status) ? [] : [story.errors?.at(-1) ?? `it was left ${status ?? 'unstarted'}`],
    redelivered: traces.reduce((sum, { redelivered }) => sum + redelivered, 0),
  };
}
