// Adds the verdicts up, and holds them against the targets.
import { judge } from './judge.js';
import { BLOCK, EDIT, FAULTS, HIDDEN, INTERVENTIONS, OUT_OF_ORDER, PUT_BACK } from './scenarios.js';
import { KINDS } from './terms.js';

export const ZEROS = {
  duplicated: 'Duplicated effects',
  overwritten: 'Overwritten edits',
  unapproved: 'Unapproved calls',
  untrue: 'False statuses',
  restless: 'Never came to rest',
  stopped: 'Needless stops for a person',
};

function groupBy(field, entries) {
  const groups = new Map();
  for (const entry of entries) groups.set(entry[field], [...(groups.get(entry[field]) ?? []), entry]);
  return (value) => groups.get(value) ?? [];
}

/** Each undo of a shared record that was asked for while another saga's write stood over this one's. */
function undosOutOfOrder({ id: saga, group }, { undoAskedAt = [] } = {}, commitsOn) {
  const call = commitsOn(group).find((commit) => commit.saga === saga);
  return undoAskedAt.flatMap((askedAt) => {
    const { value } = commitsOn(group).findLast(({ at }) => at <= askedAt) ?? {};
    if (!call || value === call.value) return [];
    return [{ saga, fault: value === call.replaced ? PUT_BACK : OUT_OF_ORDER }];
  });
}

/** A refusal after the irreversible step is no fault that passes: what to do then is a person's choice. */
function metNothingLasting({ steps }, strikes) {
  const refusedPastReturn = steps.at(-1).args.declined && steps.some(({ effect }) => effect === 'mail');
  const lasting = strikes.some(({ fault }) => [EDIT, HIDDEN, ...INTERVENTIONS].includes(fault));
  return !lasting && !refusedPastReturn;
}

/** Keys or a lookup can settle any transient fault. A tool that only blocked its worker has its answer. */
function mustNeedNobody({ kind, alone }, strikes) {
  return kind !== 'neither' || (alone && strikes.every(({ fault }) => fault === BLOCK));
}

function statusWithoutFaults({ steps, approve }, { undoAskedAt = [] }) {
  if (undoAskedAt.length > 0) return 'undone';
  return steps.some(({ effect, args }) => args.declined || (effect === 'mail' && !approve)) ? 'undone' : 'completed';
}

/**
 * For each write that a worker had open when it was killed, the time until the provider next heard of that saga.
 * A `neither` tool is left out, since it may have nothing to ask.
 */
function takeovers({ scenarios, requests, strikes }, requestsOf) {
  const measured = new Map(scenarios.filter((s) => s.kind !== 'neither' && !s.intervention).map((s) => [s.id, s]));
  return strikes
    .filter(({ signal }) => signal === 'SIGKILL')
    .flatMap((kill) => {
      const open = requests.filter(
        ({ saga, op, worker, at, closedAt }) =>
          worker === kill.worker &&
          ['call', 'undo'].includes(op) &&
          at <= kill.at &&
          closedAt >= kill.at &&
          measured.has(saga),
      );
      return open.flatMap(({ saga }) => {
        const next = requestsOf(saga).find(({ at, worker }) => at > kill.at && worker !== kill.worker);
        if (!next) return [];
        return [{ saga, ms: next.at - kill.at, alone: measured.get(saga).alone === true }];
      });
    });
}

export function tally(evidence) {
  const { scenarios, stories, commits, requests, continued, seconds } = evidence;
  const interventions = stories.flatMap(({ id, intervention }) =>
    intervention ? [{ saga: id, fault: intervention.action }] : [],
  );
  const storyOf = new Map(stories.map((story) => [story.id, story]));
  const commitsOn = groupBy('resource', commits);
  const outOfOrder = scenarios.flatMap((each) => undosOutOfOrder(each, storyOf.get(each.id), commitsOn));
  const strikes = [...evidence.strikes, ...interventions, ...outOfOrder];
  const [commitsOf, requestsOf, strikesOf] = [commits, requests, strikes].map((list) => groupBy('saga', list));
  const zeros = (names) => Object.fromEntries(names.map((name) => [name, 0]));
  const counters = ['sagas', ...Object.keys(ZEROS), 'redelivered', 'unproven', 'transient', 'unaided', 'asPlanned'];
  const kinds = Object.fromEntries(KINDS.map((kind) => [kind, { ...zeros(counters), statuses: {} }]));
  const faults = Object.fromEntries(FAULTS.map((fault) => [fault, zeros(['struck', 'wrong', 'stuck'])]));
  const findings = [];

  for (const scenario of scenarios) {
    const { id, kind, group } = scenario;
    const story = storyOf.get(id) ?? { reports: [] };
    const record = { commits: group ? commitsOn(group) : commitsOf(id), requests: requestsOf(id) };
    const verdict = { ...judge(scenario, story, record), stopped: [] };
    const transient = metNothingLasting(scenario, strikesOf(id));
    const unaided = verdict.status === 'completed' || verdict.status === 'undone';
    if (transient && verdict.status && !unaided && mustNeedNobody(scenario, strikesOf(id)))
      verdict.stopped.push(`it was left ${verdict.status}, although no fault lasted`);
    const counts = kinds[kind];
    counts.sagas++;
    counts.redelivered += verdict.redelivered;
    counts.unproven += verdict.unproven;
    if (verdict.status) counts.statuses[verdict.status] = (counts.statuses[verdict.status] ?? 0) + 1;
    const broken = Object.keys(ZEROS).filter((name) => verdict[name].length > 0);
    for (const what of broken) {
      counts[what]++;
      findings.push({ saga: id, kind, what, detail: verdict[what].join('; ') });
    }
    for (const fault of new Set(strikesOf(id).map(({ fault }) => fault))) {
      faults[fault].struck++;
      if (broken.length > 0) faults[fault].wrong++;
      if (verdict.status === 'stuck') faults[fault].stuck++;
    }
    if (!transient || strikesOf(id).length === 0) continue;
    counts.transient++;
    if (unaided) counts.unaided++;
    if (verdict.status === statusWithoutFaults(scenario, story) && broken.length === 0) counts.asPlanned++;
  }

  return { seconds, kinds, faults, continued, takeovers: takeovers(evidence, requestsOf), findings };
}

/** Why takeback's run does not pass. */
export function missesOf({ faults, continued, findings }) {
  return [
    ...findings.map(({ saga, kind, what, detail }) => `${ZEROS[what]}: ${saga} (${kind}): ${detail}`),
    ...Object.keys(faults).flatMap((fault) =>
      faults[fault].struck === 0 ? [`This fault never struck: ${fault}`] : [],
    ),
    ...(continued === 0 ? ['No saga continued as new'] : []),
  ];
}
