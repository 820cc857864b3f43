import { TakebackError } from '../../../contract/errors.js';
import { choose, dropTypeAhead, Unanswered } from '../prompt.js';

/** A flag that picks many sagas must not be passed over in silence when one is named. */
export function refuseWithId<Options>(options: Options, flags: (keyof Options & string)[]): void {
  const given = flags.find((flag) => options[flag] !== undefined);
  if (given) throw new TakebackError('usage', `--${given} does not go with a saga's id. Nothing was decided.`);
}

/** Throws `Unanswered` unless the person says yes. */
export async function goAhead(question: string): Promise<void> {
  await dropTypeAhead();
  if ((await choose(`${question} [y]es, [n]o:`, ['yes', 'no'])) === 'no') throw new Unanswered();
}
