// Compares a conversation with the provider's record. It imports nothing. A redo has the `label` of its first call.

export const TREE_ZEROS = {
  duplicated: 'Duplicated effects',
  disordered: 'Undos out of order',
  outside: 'Undos outside their turn or branch',
  untrue: 'False statuses',
  unfinished: 'Requests not carried out',
};

/** The calls that no undo has taken back, the oldest first. */
function standing(commits) {
  const isUndone = ({ step }) => commits.some((each) => each.step === step && each.op === 'undo');
  return commits.filter((commit) => commit.op === 'call' && !isUndone(commit));
}

function* duplicates(commits, requests) {
  for (const label of new Set(commits.map((commit) => commit.label))) {
    const ops = commits.filter((commit) => commit.label === label).map(({ op }) => op);
    const asked = 1 + requests.filter(({ ask, labels }) => ask === 'redo' && labels.includes(label)).length;
    if (ops.length > 2 * asked || ops.some((op, index) => op !== (index % 2 ? 'undo' : 'call')))
      yield `${label} had ${ops.join(', ')}`;
  }
}

/** `labels` are the calls that were sent to this ledger's branch, or to one inside it. */
function* lies({ id, status, steps, remaining }, labels, commits) {
  const stands = standing(commits);
  for (const { id: step, state } of steps) {
    const isThere = stands.some((call) => call.step === step);
    const happened = commits.some((commit) => commit.step === step);
    const isTrue = { confirmed: isThere, undone: happened && !isThere, failed: !happened, skipped: !happened }[state];
    if (isTrue === false) yield `${id} says that ${step} is ${state}`;
  }
  const isFirst = (call) => commits.find(({ label }) => label === call.label) === call;
  for (const call of stands.filter((each) => labels.includes(each.label) && isFirst(each))) {
    const isListed = remaining.some(({ step }) => step === call.step);
    const isSaidGone = status === 'undone' || (status === 'partly-undone' && !isListed);
    if (isSaidGone || !steps.some((step) => step.id === call.step))
      yield `${id} is ${status}, and leaves out ${call.label}`;
  }
}

/** The labels of each ledger that a report holds: the root's, the child's, then each plan's. */
function labelsByLedger(requests) {
  const labelsOf = (some) => some.flatMap(({ calls = [] }) => calls.map(({ args }) => args.label));
  const plans = requests.filter(({ ask }) => ask === 'plan').map((plan) => labelsOf([plan]));
  return [labelsOf(requests), labelsOf(requests.filter(({ inChild }) => inChild)), ...plans];
}

/** `commits` are this conversation's, in order. Each list in the verdict holds one sentence for each finding. */
export function judgeTree({ requests }, { reports, last, errors }, commits) {
  const verdict = {
    duplicated: [...duplicates(commits, requests)],
    disordered: [],
    outside: [],
    untrue: [],
    unfinished: [],
  };
  const owned = labelsByLedger(requests);
  let judged = 0;
  for (const [number, { at, answer, ledgers }] of reports.entries()) {
    const { ask, calls = [], labels = [] } = requests[number];
    const landed = commits.filter((commit) => commit.at <= at);
    for (; judged < landed.length; judged++) {
      const { op, label } = commits[judged];
      if (op !== 'undo') continue;
      const latest = standing(commits.slice(0, judged)).findLast((call) => labels.includes(call.label));
      if (ask === 'redo' || !labels.includes(label)) verdict.outside.push(`request ${number} undid ${label}`);
      else if (latest && latest.label !== label) verdict.disordered.push(`${label} was undone before ${latest.label}`);
    }

    const stands = standing(landed);
    const isThere = (label) => stands.some((call) => call.label === label);
    const takesBack = ask === 'undo' || calls.some(({ args }) => args.declined);
    const named = ask === 'call' || ask === 'plan' ? calls.map(({ args }) => args.label) : labels;
    for (const label of named.filter((each) => isThere(each) === takesBack)) {
      verdict.unfinished.push(`request ${number} left ${label} ${takesBack ? 'standing' : 'not done'}`);
      const isKept = answer.kept?.some(({ step }) => stands.some((call) => call.label === label && call.step === step));
      if (ask === 'undo' ? !isKept : answer.status === 'redone')
        verdict.untrue.push(`answer ${number} is not true of ${label}`);
    }
    for (const [index, ledger] of ledgers.entries()) verdict.untrue.push(...lies(ledger, owned[index], landed));
  }

  if (!last) return { ...verdict, unfinished: [...verdict.unfinished, errors.at(-1) ?? 'it never closed'] };
  // Every late request has landed by now.
  verdict.untrue.push(...lies(last, owned[0], commits));
  for (const { op, label } of commits.slice(judged))
    verdict.untrue.push(`the ${op} of ${label} came after the last answer`);
  const record = commits.filter(({ resource }) => resource.startsWith('record'));
  if (standing(commits).length === 0 && record.at(-1)?.value !== record[0]?.replaced)
    verdict.disordered.push(`the record was left as "${record.at(-1).value}"`);
  return verdict;
}
