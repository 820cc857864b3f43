// A checked plan as history stores it.
import type { Ahead, CheckedPlan, CheckResult, ShortAhead } from './protocol/messages.js';

const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Format 2 nests the plan. An older worker cannot read that, so it stalls instead of writing format 1 into this saga. */
export function checkResult(plan: CheckedPlan, format: 2 | undefined): CheckResult {
  return format ? { format, checked: { ...plan, ahead: plan.ahead && shorten(plan.ahead, plan) } } : plan;
}

export function checkedPlanIn(result: CheckResult): CheckedPlan {
  if (!('checked' in result)) return result;
  const { format, checked } = result;
  return { ...checked, format, ahead: checked.ahead && restore(checked.ahead, checked) };
}

type Plan = Pick<CheckedPlan, 'steps' | 'terms'>;

const argsById = ({ steps }: Plan): Map<string, Plan['steps'][number]['args']> =>
  new Map(steps.map(({ id, args }) => [id, args]));

function shorten({ tried, steps, terms }: Ahead, plan: Plan): ShortAhead {
  const [planned, termsOf] = [argsById(plan), new Map(plan.terms)];
  return {
    tried,
    steps: steps.map(([id, step]) => [
      id,
      { ...step, kind: undefined, args: isSame(step.args, planned.get(id)) ? undefined : step.args },
    ]),
    terms: terms.filter(([tool, each]) => !isSame(each, termsOf.get(tool))),
  };
}

function restore({ tried, steps, terms }: ShortAhead, plan: Plan): Ahead {
  const planned = argsById(plan);
  return {
    tried,
    steps: steps.map(([id, { args = planned.get(id) ?? null, ...step }]) => [id, { ...step, kind: 'prepared', args }]),
    terms: [...new Map([...plan.terms, ...terms])],
  };
}
