// Compares what a saga reported with the provider's record. It imports nothing, so it shares no mistake with takeback.

export const LATER_ZEROS = {
  duplicated: 'Duplicated effects',
  overwritten: 'Overwritten edits',
  disordered: 'Undos out of order',
  untrue: 'False statuses',
  rejected: 'True answers that were refused',
  restless: 'Never came to rest',
  stopped: 'Needless stops for a person',
  unplanned: 'Ended against the plan',
};

const NEVER_HAPPENED = ['pending', 'rejected', 'skipped', 'failed'];
const BATCH_ROWS = 6;

/** What one step did to the world. Writing the value that a record already holds changes nothing. */
function traceOf({ id, tool }, commits) {
  const all = commits.filter(({ step }) => step === id);
  const own = all.filter(({ op, value, replaced }) => ['call', 'undo'].includes(op) && (!value || value !== replaced));
  const [calls, undos] = ['call', 'undo'].map((kind) => own.filter(({ op }) => op === kind));
  const count = (list, row) => list.filter((commit) => commit.row === row).length;
  const rows = [...new Set(own.map(({ row }) => row))];
  const standing = rows.filter((row) => count(calls, row) > count(undos, row));
  const whole = standing.length === (tool.startsWith('batch') ? BATCH_ROWS : 1);
  const counts = rows.map((row) => ({ row, calls: count(calls, row), undos: count(undos, row) }));
  return { id, all, own, calls, undos, counts, standing, whole };
}

function* duplicates({ id, counts }) {
  for (const { row, calls, undos } of counts)
    if (calls > 1 || undos > calls) yield `row ${row} of ${id} had ${calls} calls and ${undos} undos`;
}

function* overwrites({ id, all }) {
  const theirs = all.findIndex(({ op }) => op === 'edit' || op === 'other');
  const over = theirs >= 0 && all[theirs + 1];
  if (over) yield `the ${over.op} of ${id} wrote over someone else's work`;
}

/** An undo waits for its own call, and in a sequence for all that the next step does. */
function* disorder(traces, parallel) {
  for (const [index, { id, calls, undos }] of traces.entries()) {
    const before = [...calls, ...(parallel ? [] : (traces[index + 1]?.own ?? []))];
    const overtaken = undos[0] && before.find((commit) => commit.id > undos[0].id);
    if (overtaken) yield `the undo of ${id} came before the ${overtaken.op} of ${overtaken.step}`;
  }
}

function stateIsTrue({ state, part }, { calls, undos, standing, whole }, listed) {
  if (NEVER_HAPPENED.includes(state)) return calls.length === 0;
  if (state === 'submitted') return undos.length === 0 && listed !== undefined;
  if (state === 'confirmed') return undos.length === 0 && (part ? standing.length > 0 : whole);
  if (state === 'undoing') return calls.length > 0;
  if (state === 'kept') return standing.length > 0 || listed?.certain === false;
  return state === 'undone' && calls.length > 0 && standing.length === 0;
}

function* lies({ status, steps, remaining }, traces) {
  if ((status === 'completed' || status === 'undone') && remaining.length > 0)
    yield `${status}, with effects remaining`;
  for (const trace of traces) {
    const { id, calls, undos, standing, whole } = trace;
    const truth = `the provider has written ${calls.length} rows and taken back ${undos.length}`;
    const listed = remaining.find(({ step }) => step === id);
    if (status === 'completed') {
      if (!whole) yield `completed, but ${id} is not in effect: ${truth}`;
    } else if (standing.length > 0 && !listed) yield `${status}, and ${id} is not listed as remaining: ${truth}`;
    if (listed?.certain && standing.length === 0) yield `${id} is listed as certain to remain: ${truth}`;

    const step = steps.find((each) => each.id === id);
    if (!stateIsTrue(step, trace, listed)) yield `${id} is ${step.state}: ${truth}`;
    const { result } = step;
    // A resent upsert is answered with its own id, and has changed nothing.
    const written = [...new Set(calls.map(({ row }) => row))].join();
    if (result && (!trace.all.some((call) => call.id === result.id) || [...new Set(result.rows)].join() !== written))
      yield `the result of ${id} is not what it did: ${truth}`;
  }
}

const lostWorker = (strikes) =>
  strikes.some(({ fault }) => fault.includes('SIGKILL') && !fault.startsWith('plain worker'));

/** Whether nothing that the tool declares could have settled this stop. */
function needsPerson({ tool, op, fault, steps }, stop, { traces, strikes, tokenAnswers = [] }) {
  const own = stop.step === 'main' && stop.on === op;
  if (own && op === 'undo' && fault === 'job fails') return stop.cause === 'undo-failed';
  if (stop.cause !== 'unknown-outcome') return false;
  if (own && (fault === 'answer lost, then an edit' || (tool === 'webhook' && fault === 'webhook lost'))) return true;
  const stopped = steps.find(({ id }) => id === stop.step).tool;
  if (stopped === 'batchNoLookup') return true;
  // The 202 died with its worker. The tool has no lookup, and after a terminate nothing is resent.
  if (stopped === 'restJob') return lostWorker(strikes) && stop.discrepancy.includes('(the workflow was terminated)');
  // Its worker died before it had told Temporal to keep the activity open, so Temporal refused the only answer.
  const answers = tokenAnswers.filter((answer) => answer.op === stop.on);
  if (stopped === 'taskToken')
    return lostWorker(strikes) && answers.length > 0 && !answers.some(({ isTaken }) => isTaken);
  const lostPlainWorker = strikes.some(({ fault }) => fault.startsWith('plain worker'));
  // A deferred step is never resent, and this activity's worker gave no answer by the deadline.
  if (stopped === 'activityKeys') return lostPlainWorker && stop.discrepancy.includes('it timed out');
  if (stopped !== 'slowRead' && stopped !== 'activityNeither') return false;
  // With no `settleWithin`, a request that never arrived cannot be ruled out.
  const landed = traces.find(({ id }) => id === stop.step).own.some(({ op, at }) => op === stop.on && at <= stop.at);
  if (!landed || stopped === 'slowRead') return !landed;
  return (own && fault === '500 after commit') || lostPlainWorker;
}

/**
 * A limit of any tool with no lookup: someone else does the same thing while a call has no answer, and the resend's
 * 409 counts as the call's work. Only a worker that another saga's fault has killed brings the two together here.
 */
export function isAtLimit({ fault }, { reports }, strikes) {
  if (fault !== 'done by someone else' || !lostWorker(strikes)) return false;
  const { attempts = [] } = reports.at(-1)?.ledger.steps.find(({ id }) => id === 'main') ?? {};
  return attempts.some(({ outcome }) => outcome === 'unknown') && attempts.at(-1).status === 409;
}

/** `commits` are this saga's, and `strikes` the process faults of its lifetime. Each finding is one sentence. */
export function judgeLater(scenario, story, { commits, strikes }) {
  const { steps, parallel, planned } = scenario;
  const tracesAt = (time) => {
    const landed = commits.filter(({ at }) => at <= time);
    return steps.map((step) => traceOf(step, landed));
  };
  const traces = tracesAt(Infinity);
  const last = story.restedAt === undefined ? undefined : story.reports.at(-1).ledger;
  // Each report must be true when it is read. The last must stay true after every late request has landed.
  const untrue = story.reports.flatMap(({ at, ledger }) => [...lies(ledger, tracesAt(at))]);
  if (last) untrue.push(...lies(last, traces));
  const edited = commits.some(({ op }) => op === 'edit');
  // A call that a person says never happened has failed, so that saga may unwind.
  const mayEnd = edited ? ['stuck'] : story.struck && story.stops.length === 0 ? [planned] : ['completed', 'undone'];
  return {
    duplicated: traces.flatMap((trace) => [...duplicates(trace)]),
    overwritten: traces.flatMap((trace) => [...overwrites(trace)]),
    disordered: [...disorder(traces, parallel)],
    untrue: [...new Set(untrue)],
    rejected: story.rejected,
    restless: last ? [] : [story.errors.join('; ')],
    stopped: story.stops
      .filter((stop) => !needsPerson(scenario, stop, { ...story, traces, strikes }))
      .map(({ cause, discrepancy }) => `${cause}: ${discrepancy}`),
    unplanned: last && !mayEnd.includes(last.status) ? [`it ended ${last.status}, not ${mayEnd.join(' or ')}`] : [],
  };
}
