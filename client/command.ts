// Sends a command so that its sender hears a refusal, as a rule in a validated Update.
import { setTimeout as sleep } from 'node:timers/promises';
import { isAgentProcess, notForAgents } from '../platform/environment/agent-process.js';
import { TakebackError } from '../contract/errors.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import type { Command, ResumeRequest } from '../contract/protocol/messages.js';
import { COMMAND_UPDATE, START_OPTIONS, WORKFLOWS } from '../contract/protocol/names.js';
import type { RunChain } from '../contract/protocol/statement.js';
import { codeSpan, isPlaceholderName } from '../contract/common/text.js';
import { refusalText } from '../contract/wording/refusals.js';
import {
  applyCommand,
  branchWithId,
  needsSignature,
  previewUnwind,
  readCommand,
  statementFor,
} from '../workflows/machine/index.js';
import type { Head } from './backend.js';
import { commandInBranch, ledgerOfBranch, type Place, resolveId } from './branches.js';
import { NoWorker, requireWorker } from './health.js';
import type { Link } from './link.js';
import { ledgerAt, partOf, wholeLedger } from './read.js';
import { isIdle } from './saga-state.js';
import { watch } from './watch.js';

/** An approver who can sign a decision. */
export interface Signer {
  name: string;
  sign(statement: string): string;
}

export function refusal(id: string, request: string, why: string): TakebackError {
  return new TakebackError('refused', `Saga ${id} refused "${request}": ${why}${/[.?!]$/.test(why) ? '' : '.'}`);
}

/** The ledger as the command would leave it. Throws the saga's refusal, if it would refuse. */
export function dryRun(ledger: Ledger, command: Command, now: number): Ledger {
  const decided = applyCommand(ledger, command, 'update', { now, random: Math.random });
  if ('refusal' in decided) throw refusal(ledger.id, command.action, decided.refusal);
  return decided.ledger;
}

function signed(given: Command, ledger: Ledger, chain: RunChain, signer: Signer, now: number): Command {
  const command = readCommand(given);
  if (typeof command === 'string') throw refusal(ledger.id, given.action, command);
  const at = new Date(now).toISOString();
  return { ...command, signature: { at, value: signer.sign(statementFor(ledger, command, chain, at)) } };
}

/** Resolves to the ledger of the saga, or of the branch, once it holds the decision. */
export async function send(link: Link, id: string, command: Command, signer?: Signer): Promise<Ledger> {
  return sendTo(link, await resolveId(link, id), command, signer);
}

export async function sendTo(link: Link, { root, branch }: Place, given: Command, signer?: Signer): Promise<Ledger> {
  if (branch === undefined) return sendToRoot(link, root, given, signer);
  const command = commandInBranch(root, ledgerOfBranch(await wholeLedger(link, root), branch), given);
  if ('code' in command) throw refusal(branch, given.action, refusalText(command));
  return partOf(link, await sendToRoot(link, root, command, signer), branch);
}

async function sendToRoot(link: Link, id: string, command: Command, signer?: Signer): Promise<Ledger> {
  const { backend } = link;
  if (isPlaceholderName(command.by)) throw refusal(id, command.action, refusalText({ code: 'placeholder-name' }));
  for (;;) {
    const head = await backend.locate(id);
    const read = (): Promise<Ledger> => ledgerAt(link, head);
    if (isAgentProcess() && (command.action === 'confirm' || needsSignature(await read(), command)))
      throw notForAgents(command.action);
    if (head.status === 'running') {
      const chain = { workflowId: head.workflowId, firstRunId: head.firstRunId };
      const sent = signer ? signed(command, await read(), chain, signer, backend.now()) : command;
      const before = link.workerSleeps?.() ? await read() : undefined;
      if (before && mustComeFirst(before, sent, backend.now())) {
        const after = await signal(link, id, head, sent, before);
        if (after) return after;
        continue;
      }
      const revision = await update(link, id, head, sent);
      if (revision !== undefined) return persisted(link, id, command, revision);
    } else if (head.status === 'closed') {
      const ledger = await read();
      if (mustOpenToClose(ledger, command, backend.now())) {
        await followUp(link, id, head, { action: 'open' });
        await persisted(link, id, command, ledger.revision + 1);
        continue;
      }
      if (!needsFollowUp(ledger, command, backend.now())) return ledger;
      const chain = { workflowId: head.nextFollowUpId, firstRunId: '' };
      if (await followUp(link, id, head, signer ? signed(command, ledger, chain, signer, backend.now()) : command))
        return unlessIgnored(ledger, await persisted(link, id, command, ledger.revision + 1), command);
    }
    await sleep(50);
  }
}

/** A saga that closed for being idle opens at its next call, and its readers wait for that. So it has to record a `close`. */
function mustOpenToClose(ledger: Ledger, command: Command, now: number): boolean {
  if (command.action !== 'close' || ledger.live?.closing !== 'idle' || ledger.stop) return false;
  dryRun(ledger, command, now);
  return ledger.status === 'completed' && !branchWithId(ledger, command.branch)?.closed;
}

function wasTaken(before: Ledger, after: Ledger, { action }: Command): boolean {
  return after.decisions.some((each) => each.action === action && each.at > (before.decisions.at(-1)?.at ?? ''));
}

/** A signal or a follow-up's first command is not an Update, so its refusal shows only in `ignored`. */
function unlessIgnored(before: Ledger, after: Ledger, command: Command): Ledger {
  const since = before.ignored.at(-1)?.at ?? '';
  const ignored = after.ignored.find(({ at, signal }) => at > since && signal === command.action);
  if (ignored && !wasTaken(before, after, command)) throw refusal(after.id, command.action, ignored.why);
  return after;
}

/** Whether the command stops a saga that could take its next step as soon as it has a worker. */
function mustComeFirst(ledger: Ledger, command: Command, now: number): boolean {
  if (isIdle(ledger) || !['cancel', 'pause', 'undo'].includes(command.action)) return false;
  return 'ledger' in applyCommand(ledger, command, 'signal', { now, random: Math.random });
}

/**
 * Stores the command in history, and only then starts the worker. Temporal holds an Update in memory, and may drop it and have
 * it sent again after the worker's first task. Resolves to nothing if the run closed first.
 */
async function signal(
  link: Link,
  id: string,
  head: Head,
  command: Command,
  before: Ledger,
): Promise<Ledger | undefined> {
  await link.backend.signal(head.workflowId, command.action, command);
  for await (const ledger of watch(link, id, { until: 'end' })) {
    if (wasTaken(before, unlessIgnored(before, ledger, command), command)) return ledger;
  }
  return undefined;
}

/** A closed saga takes `undo` and a correction, and a live one `open` and `close` too. For any other command this throws. */
function needsFollowUp(ledger: Ledger, command: Command, now: number): boolean {
  const decided = dryRun(ledger, command, now);
  if (command.action !== 'undo') return command.action === 'open' || command.action === 'resolve';
  if ((command.branch ?? command.turn ?? command.agent) !== undefined) return true;
  const { undo, kept } = previewUnwind(decided, now);
  if (undo.length === 0 && ledger.status === 'completed' && kept[0]) {
    throw refusal(ledger.id, 'undo', `nothing in it can be undone; ${kept[0].step} stays because ${kept[0].reason}`);
  }
  // Whether a write happened to change anything must not decide the status that its undo ends in.
  const wroteNothing = ledger.status === 'completed' && ledger.steps.some(({ unchanged }) => unchanged);
  return undo.length > 0 || wroteNothing || ledger.status === 'abandoned';
}

/** The revision that will hold the command, or nothing if the run closed first. */
async function update(link: Link, id: string, head: Head, command: Command): Promise<number | undefined> {
  await requireWorker(link, head.taskQueue);
  const sent = await link.backend.update<number>(head.workflowId, COMMAND_UPDATE, command);
  if ('answer' in sent) return sent.answer;
  if ('refused' in sent) throw refusal(id, command.action, sent.refused);
  if (sent.missed !== 'timeout') return undefined;
  const advice = 'and may still count when there is one: check with `takeback show`';
  throw new NoWorker(head.taskQueue, `The ${command.action} got no answer, ${advice}.`);
}

/** False if someone else's follow-up started first. */
export async function followUp(link: Link, id: string, head: Head, command: Command): Promise<boolean> {
  // The worker can start first: a closed saga has no step that could run before the command arrives.
  await link.wakeWorker?.();
  await requireWorker(link, head.taskQueue);
  const request: ResumeRequest = { from: { workflowId: head.workflowId }, command };
  const options = {
    workflowId: head.nextFollowUpId,
    taskQueue: head.taskQueue,
    staticSummary: codeSpan(followUpSummary(id, command)),
  };
  return (await link.backend.start(WORKFLOWS.resume, { ...START_OPTIONS, ...options, args: [request] })) !== undefined;
}

function followUpSummary(id: string, { action }: Command): string {
  if (action === 'resolve') return `Correction of ${id}`;
  return action === 'undo' ? `Undo of ${id}` : `${id}, opened again`;
}

async function persisted(link: Link, id: string, command: Command, revision: number): Promise<Ledger> {
  for await (const ledger of watch(link, id, { until: 'end' })) {
    if (ledger.revision >= revision) return ledger;
  }
  throw refusal(id, command.action, 'its workflow was terminated before the decision was stored');
}
