import { hasCode } from '../../../client/link.js';
import type { Saga } from '../../../client/saga.js';
import { oneLine } from '../../../contract/common/text.js';
import type { Completion, CompletionReceipt } from '../../../contract/deferred.js';
import { TakebackError } from '../../../contract/errors.js';
import { deferredAttempt } from '../../../contract/ledger/deferral.js';
import { EXIT } from '../exit.js';
import { Follower } from '../follow.js';
import { jsonArgument } from '../input.js';
import { catchInterrupts, interrupted } from '../interrupt.js';
import { print, printJson } from '../output.js';
import { command } from '../render/command.js';
import { type Options, withWorker } from '../session.js';

const LONGEST_TOKEN = 8192;

interface CompleteOptions extends Options {
  result?: string;
  refused?: string;
}

function answerOf({ result, refused }: CompleteOptions): Completion {
  if (refused !== undefined) return { refused };
  if (result !== undefined) return { result: jsonArgument('--result', result) };
  throw new TakebackError(
    'usage',
    'Give --result JSON, or --refused TEXT. For a success with no result: --result null.',
  );
}

async function readStdin(): Promise<string> {
  if (process.stdin.isTTY)
    throw new TakebackError('usage', '`-` reads the token from stdin, which is a terminal. Pipe it in.');
  let text = '';
  for await (const chunk of process.stdin.setEncoding('utf8') as AsyncIterable<string>)
    if ((text += chunk).length > LONGEST_TOKEN)
      throw new TakebackError('usage', 'Stdin is longer than any token. Pipe in the token alone.');
  return text;
}

async function tokenOf(given = process.env.TAKEBACK_COMPLETION_TOKEN ?? ''): Promise<string> {
  const token = (given === '-' ? await readStdin() : given).trim();
  if (token) return token;
  throw new TakebackError(
    'usage',
    'Give the token: on stdin with `-`, in TAKEBACK_COMPLETION_TOKEN, or as the operand.',
  );
}

/** A saga that is stuck looks at rest until a worker has read the answer. */
async function untilTaken(saga: Saga, { step: id, on }: CompletionReceipt): Promise<void> {
  try {
    for await (const { steps } of saga.watch({ until: 'end', timeout: '30s', signal: interrupted })) {
      const step = steps.find((each) => each.id === id);
      const track = on === 'undo' ? step?.undo : step;
      if (!track || !deferredAttempt(track)) return;
    }
  } catch (error) {
    if (!interrupted.aborted && !hasCode(error, 'timeout')) throw error;
  }
}

export default async function complete(options: CompleteOptions, given?: string): Promise<number> {
  const answer = answerOf(options);
  const token = await tokenOf(given);
  return withWorker(options, async (session) => {
    const receipt = await session.takeback.complete(token, answer);
    const what = oneLine(`${receipt.on === 'undo' ? 'the undo of ' : ''}${receipt.step} of ${receipt.saga}`);
    printJson(receipt);
    print(
      receipt.status === 'repeated' ? `This answer to ${what} was already known.` : `The answer to ${what} is stored.`,
    );
    if (session.target.source !== 'embedded') {
      print(`To see what follows: ${command('show', receipt.saga)}`);
      return EXIT.ok;
    }
    // This command's worker may be the only one, so it stays until the saga rests.
    catchInterrupts();
    const saga = session.takeback.get(receipt.saga);
    await untilTaken(saga, receipt);
    print('');
    const follower = new Follower(session, saga, undefined);
    follower.conclude(await follower.follow());
    return EXIT.ok;
  });
}
