// `approve --all` and `reject --all`: lists the gates, asks, and decides those and no others.
import { TakebackError } from '../../../contract/errors.js';
import { plural } from '../../../contract/common/text.js';
import { type DecisionOptions, requireFlags } from '../decide.js';
import { EXIT } from '../exit.js';
import { catchInterrupts, reportAborted } from '../interrupt.js';
import { operatorFor } from '../operator.js';
import { canAsk, print, printJson, warn } from '../output.js';
import { askText, Unanswered } from '../prompt.js';
import { askName } from '../questions.js';
import { hasExpired } from '../render/gate.js';
import { listing } from '../render/listing.js';
import { withWorker } from '../session.js';
import { confirmOrAbort, refuseWithId } from './ask.js';
import { GATE_HEADS, type GateFilter, gateRow, selectGates } from './gates.js';
import { conclude, PRINT_AND_WAIT } from './outcomes.js';

export interface AnswerOptions extends DecisionOptions, GateFilter {
  gate?: string;
  all?: boolean;
  yes?: boolean;
}

const WORDS = { approve: ['Approve', 'approved'], reject: ['Reject', 'rejected'] } as const;
/** A gate's sentence is never cut short for someone who is about to decide it. */
const FULL_LENGTH = 1000;

export function refuseFilters(options: AnswerOptions): void {
  refuseWithId(options, ['agent', 'tool', 'tier', 'owner', 'role', 'yes']);
}

export function answerAll(action: keyof typeof WORDS, options: AnswerOptions, id: string | undefined): Promise<number> {
  if (id !== undefined) refuseWithId(options, ['all']);
  if (!options.all) throw new TakebackError('usage', `Give a saga's id, or --all.\nSee: takeback ${action} --help`);
  requireFlags({ '--by NAME': options.by, ...(action === 'reject' && { '--reason TEXT': options.reason }) });
  const [verb, done] = WORDS[action];

  return withWorker(options, async ({ takeback }) => {
    catchInterrupts();
    const ops = operatorFor(takeback, options);
    const open = selectGates(await ops.inbox({ agent: options.agent }), options).filter(
      ({ gate }) => !hasExpired(gate),
    );
    const chosen = open.filter(({ gate }) => gate.tier < 3 || action === 'reject' || options.tier !== undefined);
    print(
      listing(
        GATE_HEADS,
        chosen.map((each) => gateRow(each, FULL_LENGTH)),
        { empty: 'No open gate matches.', cut: false },
      ),
    );
    if (chosen.length < open.length) {
      warn(`Left out ${plural(open.length - chosen.length, 'gate')} of tier 3, which only --tier 3 approves.`);
    }
    if (chosen.length === 0) {
      printJson([]);
      return EXIT.ok;
    }
    const count = plural(chosen.length, 'gate');
    if (!options.yes && !canAsk()) {
      throw new TakebackError(
        'usage',
        `This would ${action} ${count}. With no terminal to ask on, add --yes. Nothing was decided.`,
      );
    }
    try {
      print('');
      if (!options.yes) await confirmOrAbort(`${verb} ${count}?`);
      const by = options.by ?? (await askName());
      const reason = options.reason ?? (action === 'reject' ? await askText('Why?') : undefined);
      const gates = chosen.map(({ saga, gate }) => ({ id: saga.id, gate: gate.code }));
      return conclude(await ops[`${action}All`](gates, { by, reason, ...PRINT_AND_WAIT }), done);
    } catch (error) {
      if (error instanceof Unanswered) return reportAborted('Nothing was decided.');
      throw error;
    }
  });
}
