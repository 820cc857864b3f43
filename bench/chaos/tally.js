// Adds the verdicts up, and holds them against the targets.
import { judge } from './judge.js';
import { EDIT, FAULTS, INTERVENTIONS } from './scenarios.js';
import { KINDS } from './terms.js';

export const ZEROS = {
  duplicated: 'Duplicated effects',
  overwritten: 'Overwritten edits',
  unapproved: 'Unapproved calls',
  untrue: 'False statuses',
  restless: 'Never came to rest',
};
const UNAIDED_SHARE = 0.99;

function bySaga(entries) {
  const groups = new Map();
  for (const entry of entries) groups.set(entry.saga, [...(groups.get(entry.saga) ?? []), entry]);
  return (id) => groups.get(id) ?? [];
}

/** A refusal after the irreversible step is no fault that passes: what to do then is a person's choice. */
function metOnlyTransient({ steps }, strikes) {
  const refusedPastReturn = steps.at(-1).args.declined && steps.some(({ effect }) => effect === 'mail');
  const lasting = strikes.some(({ fault }) => fault === EDIT || INTERVENTIONS.includes(fault));
  return strikes.length > 0 && !lasting && !refusedPastReturn;
}

function statusWithoutFaults({ steps, approve }) {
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
  const strikes = [...evidence.strikes, ...interventions];
  const [commitsOf, requestsOf, strikesOf] = [commits, requests, strikes].map(bySaga);
  const storyOf = new Map(stories.map((story) => [story.id, story]));
  const zeros = (names) => Object.fromEntries(names.map((name) => [name, 0]));
  const counters = ['sagas', ...Object.keys(ZEROS), 'redelivered', 'transient', 'unaided', 'asPlanned'];
  const kinds = Object.fromEntries(KINDS.map((kind) => [kind, { ...zeros(counters), statuses: {} }]));
  const findings = [];

  for (const scenario of scenarios) {
    const { id, kind } = scenario;
    const story = storyOf.get(id) ?? { reports: [] };
    const verdict = judge(scenario, story, { commits: commitsOf(id), requests: requestsOf(id) });
    const counts = kinds[kind];
    counts.sagas++;
    counts.redelivered += verdict.redelivered;
    if (verdict.status) counts.statuses[verdict.status] = (counts.statuses[verdict.status] ?? 0) + 1;
    const broken = Object.keys(ZEROS).filter((name) => verdict[name].length > 0);
    for (const what of broken) {
      counts[what]++;
      findings.push({ saga: id, kind, what, detail: verdict[what].join('; ') });
    }
    if (!metOnlyTransient(scenario, strikesOf(id))) continue;
    counts.transient++;
    if (verdict.status === 'completed' || verdict.status === 'undone') counts.unaided++;
    if (verdict.status === statusWithoutFaults(scenario) && broken.length === 0) counts.asPlanned++;
  }

  const faults = zeros(FAULTS);
  for (const { fault } of strikes) faults[fault]++;
  return { seconds, kinds, faults, continued, takeovers: takeovers(evidence, requestsOf), findings };
}

/** Why takeback's run does not pass. */
export function missesOf({ kinds, faults, continued, findings }) {
  const short = ['keys', 'lookup'].filter((kind) => !(kinds[kind].unaided / kinds[kind].transient >= UNAIDED_SHARE));
  return [
    ...findings.map(({ saga, kind, what, detail }) => `${ZEROS[what]}: ${saga} (${kind}): ${detail}`),
    ...short.map((kind) => `Only ${kinds[kind].unaided} of ${kinds[kind].transient} sagas (${kind}) needed no person`),
    ...Object.keys(faults).flatMap((fault) => (faults[fault] === 0 ? [`This fault never struck: ${fault}`] : [])),
    ...(continued === 0 ? ['No saga continued as new'] : []),
  ];
}
