import { userInfo } from 'node:os';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { interrupt, interrupted } from './interrupt.js';
import { print } from './output.js';
import { bold, dim } from './render/style.js';

/** A question went unanswered: the person pressed Ctrl-C or Ctrl-D, or it no longer applies. */
export class Unanswered extends Error {}

interface Question {
  /** What an empty answer stands for. */
  fallback?: string | undefined;
  /** Withdraws the question. */
  signal?: AbortSignal | undefined;
}

export function osUserName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no entry in /etc/passwd.
    return process.env.USER;
  }
}

/** Drops whatever was typed so far, so that an early key press cannot answer a gate that was not yet shown. */
export async function dropTypeAhead(): Promise<void> {
  const drop = (keys: Buffer): void => {
    if (keys.includes(0x03)) interrupt();
  };
  process.stdin.setRawMode(true).on('data', drop).resume();
  await sleep(30);
  process.stdin.off('data', drop).setRawMode(false).pause();
}

export function ask(question: string, { fallback, signal }: Question = {}): Promise<string> {
  const signals = signal ? [signal, interrupted] : [interrupted];
  if (signals.some(({ aborted }) => aborted)) return Promise.reject(new Unanswered());
  const terminal = createInterface({ input: process.stdin, output: process.stdout, historySize: 0 });
  const close = (): void => terminal.close();
  for (const each of signals) each.addEventListener('abort', close);
  return new Promise((resolve, reject) => {
    let answer: string | undefined;
    terminal.on('SIGINT', interrupt).once('close', () => {
      for (const each of signals) each.removeEventListener('abort', close);
      if (answer !== undefined) return resolve(answer || (fallback ?? ''));
      print('');
      reject(new Unanswered());
    });
    terminal.question(`${bold(question)}${fallback ? dim(` (${fallback})`) : ''} `, (line) => {
      answer = line.trim();
      close();
    });
  });
}

/** Asks until the answer is not empty. */
export async function askText(question: string, options: Question = {}): Promise<string> {
  for (;;) {
    const answer = await ask(question, options);
    if (answer) return answer;
  }
}

/** Asks until the answer is one choice, or the start of only one. An empty answer stands for the fallback. */
export async function choose<Choice extends string>(
  question: string,
  choices: readonly Choice[],
  options: Question = {},
): Promise<Choice> {
  for (;;) {
    const answer = (await askText(question, options)).toLowerCase();
    const exact = choices.filter((choice) => choice === answer);
    const [match, other] = exact.length > 0 ? exact : choices.filter((choice) => choice.startsWith(answer));
    if (match && !other) return match;
    print(dim(`Type one of: ${choices.join(', ')}.`));
  }
}
