// Sends a command as a validated Update, so that its sender hears a refusal.
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { isAgentProcess, notForAgents } from '../platform/agent-process.js';
import { TakebackError } from '../contract/errors.js';
import type { Ledger } from '../contract/ledger.js';
import type { Command, ResumeRequest } from '../contract/messages.js';
import { COMMAND_UPDATE, START_OPTIONS, WORKFLOWS } from '../contract/names.js';
import type { Venue } from '../contract/statement.js';
import { codeSpan } from '../contract/text.js';
import { readLedger } from '../platform/history/ledger.js';
import { type Head, locate, nextFollowUpId } from '../platform/history/locate.js';
import { decide, isGuarded, previewUnwind, readCommand, statementFor } from '../workflows/machine/index.js';
import type { Signer } from './operator/credential.js';
import { noWorker } from './health.js';
import { type Link, reach } from './link.js';
import { requireWorker, sendUpdate } from './update.js';
import { watch } from './watch.js';

export function refusal(id: string, request: string, why: string): TakebackError {
  return new TakebackError('refused', `Saga ${id} refused "${request}": ${why}.`);
}

/** The ledger as the command would leave it. Throws what the saga would answer to one that does not count. */
export function rehearse(ledger: Ledger, command: Command): Ledger {
  const decided = decide(ledger, command, 'update', { now: Date.now(), random: Math.random });
  if ('refusal' in decided) throw refusal(ledger.id, command.action, decided.refusal);
  return decided.ledger;
}

function signed(given: Command, ledger: Ledger, venue: Venue, signer: Signer): Command {
  const command = readCommand(given);
  if (typeof command === 'string') throw refusal(ledger.id, given.action, command);
  const at = new Date().toISOString();
  return { ...command, signature: { at, value: signer.sign(statementFor(ledger, command, venue, at)) } };
}

/** Resolves to the ledger once it holds the decision. */
export async function send(link: Link, id: string, command: Command, signer?: Signer): Promise<Ledger> {
  for (;;) {
    const head = await reach(link, () => locate(link.client, id));
    const read = (): Promise<Ledger> => reach(link, () => readLedger(link.client, head));
    if (isAgentProcess() && (command.action === 'confirm' || isGuarded(await read(), command)))
      throw notForAgents(command.action);
    if (head.status.name === 'RUNNING') {
      const venue = { workflowId: head.workflowId, firstRunId: head.raw.workflowExecutionInfo?.firstRunId ?? '' };
      const revision = await update(link, id, head, signer ? signed(command, await read(), venue, signer) : command);
      if (revision !== undefined) return stored(link, id, command, revision);
    } else if (head.status.name !== 'CONTINUED_AS_NEW') {
      const ledger = await read();
      if (!needsFollowUp(ledger, command)) return ledger;
      const venue = { workflowId: nextFollowUpId(head), firstRunId: '' };
      if (await followUp(link, id, head, signer ? signed(command, ledger, venue, signer) : command))
        return heeded(ledger, await stored(link, id, command, ledger.revision + 1), command);
    }
    await sleep(50);
  }
}

/** A follow-up has nobody to answer, so it notes a first command that it refuses as ignored. */
function heeded(before: Ledger, after: Ledger, { action }: Command): Ledger {
  const since = before.ignored.at(-1)?.at ?? '';
  const ignored = after.ignored.find(({ at, signal }) => at > since && signal === action);
  const taken = after.decisions.some((each) => each.action === action && each.at > (before.decisions.at(-1)?.at ?? ''));
  if (ignored && !taken) throw refusal(after.id, action, ignored.why);
  return after;
}

/** A closed saga takes `undo`, and a live one `open` and `close` too. For any other command this throws. */
function needsFollowUp(ledger: Ledger, command: Command): boolean {
  const decided = rehearse(ledger, command);
  if (command.action !== 'undo') return command.action === 'open';
  const { undo, kept } = previewUnwind(decided, Date.now());
  if (undo.length === 0 && ledger.status === 'completed' && kept[0]) {
    throw refusal(ledger.id, 'undo', `nothing in it can be undone; ${kept[0].step} stays because ${kept[0].reason}`);
  }
  return undo.length > 0 || ledger.status === 'abandoned';
}

/** The revision that will hold the command, or nothing if the run closed first. */
async function update(link: Link, id: string, head: Head, command: Command): Promise<number | undefined> {
  await requireWorker(link, head.taskQueue);
  const sent = await sendUpdate<number>(link, head.workflowId, COMMAND_UPDATE, command);
  if ('answer' in sent) return sent.answer;
  if ('refused' in sent) throw refusal(id, command.action, sent.refused);
  if (sent.missed !== 'timeout') return undefined;
  const advice = 'and may still count when there is one: check with `takeback show`';
  throw noWorker(head.taskQueue, `The ${command.action} got no answer, ${advice}.`);
}

/** False if someone else's follow-up started first. */
export async function followUp(link: Link, id: string, head: Head, command: Command): Promise<boolean> {
  // A closed saga has no next step to get ahead of.
  await link.wakeWorker?.();
  await requireWorker(link, head.taskQueue);
  const request: ResumeRequest = { from: { workflowId: head.workflowId }, command };
  const options = {
    workflowId: nextFollowUpId(head),
    taskQueue: head.taskQueue,
    staticSummary: codeSpan(command.action === 'undo' ? `Undo of ${id}` : `${id}, opened again`),
  };
  try {
    await reach(link, () =>
      link.client.workflow.start(WORKFLOWS.resume, { ...START_OPTIONS, ...options, args: [request] }),
    );
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

async function stored(link: Link, id: string, command: Command, revision: number): Promise<Ledger> {
  for await (const ledger of watch(link, id, { until: 'end' })) {
    if (ledger.revision >= revision) return ledger;
  }
  throw refusal(id, command.action, 'its workflow was terminated before the decision was stored');
}
