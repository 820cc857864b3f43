// Adds up the verdicts on the section's sagas, and holds them against the targets.
import { CASES, TOOLS } from './cases.js';
import { judgeLater, LATER_ZEROS } from './judge.js';
import { FREEZE } from './terms.js';

const nameOf = ({ tool, op, fault, mode }) => `${tool}${mode ? ` (${mode})` : ''}, ${op}: ${fault}`;

export const strikesDuring = ({ startedAt, restedAt = Infinity }, strikes) =>
  strikes.filter(({ at }) => at >= startedAt - FREEZE && at <= restedAt);

export function tallyLater({ scenarios, stories, commits, strikes, seconds }) {
  const sagas = scenarios.map((scenario, index) => {
    const story = stories[index];
    const own = commits.filter(({ saga }) => saga === scenario.id);
    const verdict = judgeLater(scenario, story, {
      commits: own.map((commit) => (story.atLimit && commit.op === 'other' ? { ...commit, op: 'call' } : commit)),
      strikes: strikesDuring(story, strikes),
    });
    const findings = Object.entries(verdict)
      .filter(([, found]) => found.length > 0)
      .map(([what, found]) => ({ saga: scenario.id, case: nameOf(scenario), what, detail: found.join('; ') }));
    return { ...scenario, story, findings };
  });
  const findings = sagas.flatMap((saga) => saga.findings);
  const struck = sagas.filter(({ story }) => story.struck);
  const met = new Set(struck.map(nameOf));
  function ofTool(name) {
    const own = sagas.filter(({ tool }) => tool === name);
    return {
      sagas: own.length,
      neededPerson: own.filter(({ story }) => story.stops.length > 0).length,
      withFinding: own.filter((saga) => saga.findings.length > 0).length,
      faults: [
        ...new Set(CASES.filter((each) => each.tool === name && met.has(nameOf(each))).map(({ fault }) => fault)),
      ],
    };
  }
  return {
    sagas: sagas.length,
    zeros: Object.fromEntries(
      Object.keys(LATER_ZEROS).map((what) => [what, findings.filter((each) => each.what === what).length]),
    ),
    tools: Object.fromEntries(TOOLS.map((name) => [name, ofTool(name)])),
    atLimit: stories.filter(({ atLimit }) => atLimit).length,
    notMet: CASES.map(nameOf).filter((name) => !met.has(name)),
    writes: commits.filter(({ op }) => op === 'call' || op === 'undo').length,
    completions: stories.reduce((sum, { completions }) => sum + completions, 0),
    strikes: strikes.length,
    seconds,
    findings,
  };
}

export function laterMissesOf({ findings, notMet }) {
  return [
    ...findings.map((each) => `${LATER_ZEROS[each.what]}: ${each.saga} (${each.case}): ${each.detail}`),
    ...notMet.map((name) => `No saga met this fault: ${name}`),
  ];
}

export const laterRows = ({ sagas, zeros, atLimit, writes, completions, strikes, seconds }) => [
  ['Sagas', sagas],
  ...Object.entries(LATER_ZEROS).map(([what, label]) => [label, zeros[what]]),
  ["Someone else's refund taken for the saga's own (a limit)", atLimit],
  ['Rows written or taken back', writes],
  ['Webhooks and asynchronous completions', completions],
  ['Workers killed or frozen', strikes],
  ['Length of the run', `${seconds} s`],
];

export const laterFaultRows = ({ tools }) =>
  Object.entries(tools).map(([name, { sagas, neededPerson, withFinding, faults }]) => [
    `\`${name}\``,
    sagas,
    neededPerson,
    withFinding,
    faults.join('; '),
  ]);
