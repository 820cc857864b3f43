import { TakebackError } from '../../../contract/errors.js';
import { choose, dropTypeAhead, Unanswered } from '../prompt.js';

/** Refuses a flag that selects many sagas when an id is given too. */
export function refuseWithId<Options>(options: Options, flags: (keyof Options & string)[]): void {
  const given = flags.find((flag) => options[flag] !== undefined);
  if (given) throw new TakebackError('usage', `--${given} does not go with a saga's id. Nothing was decided.`);
}

/** Throws `Unanswered` unless the person says yes. */
export async function confirmOrAbort(question: string): Promise<void> {
  await dropTypeAhead();
  if ((await choose(`${question} [y]es, [n]o:`, ['yes', 'no'])) === 'no') throw new Unanswered();
}
