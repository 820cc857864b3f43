// Who has approved which call. An edit approves the arguments that it gives, and no earlier answer counts for them.
import { isDeepStrictEqual } from 'node:util';
import { approvalsNeeded } from './facts.js';
import { hold } from './violation.js';

/** `gates` are the gates of this step's call, the oldest first. */
export function checkApproved(target, work, gates) {
  const { name } = target;
  const [gate, previous] = [gates.at(-1), gates.at(-2)];
  hold('approved', gate, `${name} lacks an approval`);
  // An edit that needs a second approval opens one more gate, at which the editor's still counts.
  const edit = gate.edit ?? (isDeepStrictEqual(previous?.edit?.args, gate.args) ? previous.edit : undefined);
  const { args, preview } = gate.edit ?? gate;
  const people = new Set(gate.edit ? [] : gate.people);
  if (edit && edit.preview === preview) people.add(edit.person);
  hold('approved', people.size >= approvalsNeeded(target), `${name} lacks an approval`);
  hold('approved', isDeepStrictEqual(args, work.args), `${name} was approved with other arguments`);
  hold('approved', work.again || preview === target.preview, `${name} was approved with another preview`);
}

/** The ledger has taken this edit. It must say so, and keep the arguments that were replaced. */
export function checkEdit({ name, step }, decision, gate) {
  const { gate: code, by, replaced } = step.edits?.findLast((each) => each.reason === decision.reason) ?? {};
  const isNoted = decision.edited && code === gate.code && by === decision.by;
  hold('approved', isNoted && isDeepStrictEqual(replaced.args, gate.args), `the ledger lacks the edit of ${name}`);
}
