// `undo --agent`: takes back all that an agent did in a window.
import { resolveWindow, type Window } from '../../../client/operator/bulk/agent/window.js';
import type { AgentUndoReport, Operator } from '../../../client/operator/index.js';
import { TakebackError } from '../../../contract/errors.js';
import { excerpt } from '../../../contract/common/text.js';
import { decider, type DecisionOptions } from '../decide.js';
import { EXIT } from '../exit.js';
import { catchInterrupts, reportAborted, interrupted } from '../interrupt.js';
import { operatorFor } from '../operator.js';
import { canAsk, print, printJson, warn } from '../output.js';
import { Unanswered } from '../prompt.js';
import { command, plainCommand } from '../render/command.js';
import { dim, moment, yellow } from '../render/style.js';
import { withClient, type Session, withWorker } from '../session.js';
import { confirmOrAbort } from './ask.js';
import { progressBar } from './progress-bar.js';
import { renderReport } from './report.js';

export interface AgentOptions extends DecisionOptions {
  agent?: string;
  since?: string;
  until?: string;
  dryRun?: boolean;
  yes?: boolean;
}

const SIGNING = 'A saga that is stuck or past a point of no return needs --credential FILE.';

/** It names times, since a duration would mean a later window each time that it is pasted. */
function again({ agent, since, until }: Window, { credential }: AgentOptions): string {
  const flags = Object.entries({ agent, since, until, credential });
  return command('undo', undefined, ...flags.flatMap(([flag, value]) => (value ? [`--${flag}`, value] : [])));
}

async function printHeader(ops: Operator, { agent, since, until }: Window): Promise<void> {
  print(`All that agent ${excerpt(agent)} did since ${moment(since)}${until ? `, until ${moment(until)}` : ''}.`, '');
  if ((await ops.disabled()).some((off) => off.agent === agent)) return;
  warn(`${yellow('The agent can still act.')} Stop it first: ${command('disable', undefined, '--agent', agent)}`, '');
}

function show(report: AgentUndoReport, options: AgentOptions, dryRun: boolean): void {
  print(renderReport(report, dryRun));
  const { undone, stopped, remaining, gaps, alreadyUndone, outsideWindow } = report;
  if (undone.length + stopped.length + remaining.length + gaps.length + alreadyUndone + outsideWindow === 0)
    print(dim(`An agent's name must match exactly. ${plainCommand('list')} shows the agent of each saga.`));
  if (report.earlierSince === undefined) return;
  warn(
    '',
    `An earlier undo reached further back. To finish that one: ${again({ ...report, since: report.earlierSince }, options)}`,
  );
}

async function preview({ takeback }: Session, options: AgentOptions, window: Window): Promise<number> {
  const ops = operatorFor(takeback, options);
  await printHeader(ops, window);
  const report = await ops.previewUndoAgent(window);
  printJson(report);
  show(report, options, true);
  print('', dim('This was a dry run: nothing has changed. It reads no provider, so it cannot predict a conflict.'));
  const worthTrying = report.remaining.some(
    ({ why, certain }) => why === 'put-back' || (why === 'residue' && !certain),
  );
  if (worthTrying || report.undone.length + report.stopped.length > 0) print(`To do it: ${again(window, options)}`);
  return EXIT.ok;
}

async function run({ takeback }: Session, options: AgentOptions, window: Window): Promise<number> {
  catchInterrupts();
  const ops = operatorFor(takeback, options);
  const by = decider(options);
  await printHeader(ops, window);
  if (canAsk() && !options.yes) {
    const dryRun = await ops.previewUndoAgent(window);
    if (dryRun.undone.length + dryRun.stopped.length + dryRun.remaining.length > 0) {
      show(dryRun, options, true);
      print('');
      await confirmOrAbort('Go ahead?');
    }
  }
  warn(dim('If this is cut short, resume it with: ') + again(window, options));
  const bar = progressBar();
  const report = await ops
    .undoAgent({ ...window, by, reason: options.reason, signal: interrupted, onProgress: bar.draw })
    .finally(bar.end);
  printJson(report);
  print('');
  show(report, options, false);
  if (report.complete) return EXIT.ok;

  const open = report.remaining.filter(
    ({ why }) => !['irreversible', 'kept', 'residue', 'put-back', 'outside-window'].includes(why),
  );
  if (interrupted.aborted) {
    warn('', `Interrupted. To resume: ${again(window, options)}`);
    return EXIT.interrupted;
  }
  if (open[0])
    print(
      '',
      `For the next steps: ${command('show', open[0].id)}`,
      `Then carry on with: ${again(window, options)}`,
      ops.name === undefined && (await takeback.get(open[0].id).ledger()).setup?.signed ? dim(SIGNING) : [],
    );
  const unserved = open.some(({ why }) => why === 'unfinished') && !(await takeback.hasWorker());
  return unserved ? EXIT.failed : EXIT.remaining;
}

export async function undoAgent(options: AgentOptions): Promise<number> {
  const { agent, since, until } = options;
  if (agent === undefined || since === undefined) {
    const needed = agent === undefined ? "a saga's id, or --agent NAME and --since 2h" : '--since, such as --since 2h';
    throw new TakebackError('usage', `Give ${needed}.\nSee: takeback undo --help`);
  }
  // Fixed here, so that the time spent at the prompt does not move it.
  const window = resolveWindow({ agent, since, until });
  if (options.dryRun) return withClient(options, (session) => preview(session, options, window));
  return withWorker(options, (session) => run(session, options, window), { lateWorker: true }).catch(
    (error: unknown) => {
      if (error instanceof Unanswered) return reportAborted('Nothing was undone.');
      throw error;
    },
  );
}
