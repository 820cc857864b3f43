import type { Attempt, Check, Ledger, Step, Track } from '../../../contract/ledger/ledger.js';
import { deferredSteps } from '../../../contract/ledger/awaited.js';
import { describeAttempt, describeCheck } from './attempts.js';
import { command } from './command.js';
import {
  describeDecision,
  MARKS,
  renderStep,
  stateOf,
  stepLines,
  summaryOf,
  type StepLine,
  withOutcome,
} from './steps.js';
import { bold, brief, dim, timestamp, yellow } from './style.js';

/** A line, under a key that is the same in every revision of the ledger. */
type Event = [key: string, line: () => string];

const isUnknown = ({ outcome }: Attempt): boolean => outcome === 'unknown';

/** A part is printed once, however often it is seen, so its line says why nothing follows for a while. */
function checked({ terms }: Step, { notAfter, accepted }: Attempt, check: Check): string {
  const text = `checked: ${describeCheck(check)}`;
  if (check.answer !== 'partly' || accepted || !notAfter || terms.settleWithin === undefined) return text;
  const until = new Date(Date.parse(notAfter) + terms.settleWithin);
  return Date.parse(check.startedAt) < until.getTime()
    ? `${text}; it may go on until ${timestamp(until.toISOString())}`
    : text;
}

function retryEvents(step: Step, track: Track, name: string, line: StepLine): Event[] {
  return track.attempts.flatMap((attempt, index): Event[] => {
    const key = `${name} ${index + 1}`;
    // The step has one line for its wait, and none for each poll.
    if (attempt.deferred) return [];
    const checks = track.checks.flatMap((check, position): Event[] =>
      // A check that verifies an acknowledged undo is covered by the "undone, verified" line.
      check.afterAttempts === index + 1 && check.answer && (check.answer !== 'found' || attempt.outcome !== 'ok')
        ? [
            [
              `${key} check ${check.answer === 'partly' ? describeCheck(check) : position}`,
              () => line(yellow('↻'), step, checked(step, attempt, check)),
            ],
          ]
        : [],
    );
    // A refused call fails its step, unless an earlier attempt is still unanswered.
    const shownAsFailure = track === step && attempt.outcome === 'refused' && !track.attempts.some(isUnknown);
    // Whoever asked for an undo to be sent again is told that it was, whatever the check then finds.
    const resent = track !== step && index > 0 && index === track.round?.attempts;
    const plain = attempt.outcome === 'in-flight' || (attempt.outcome === 'ok' && !resent);
    if (plain || attempt.cause === 'needless' || shownAsFailure) return checks;
    return [[key, () => line(yellow('↻'), step, `${key}: ${describeAttempt(attempt, step)}`)], ...checks];
  });
}

function callEvents(step: Step, line: StepLine): Event[] {
  const events = retryEvents(step, step, 'attempt', line);
  const { state } = step;
  // A revision may be the first to show a step that has been both confirmed and undone since the last one.
  if (state === 'confirmed' || (['undoing', 'undone', 'kept'].includes(state) && !step.inDoubt)) {
    if (step.part)
      events.push(['part', () => line(yellow('!'), step, withOutcome(summaryOf(step), 'only a part is done'))]);
    else events.push(['confirmed', () => line(MARKS.confirmed, step, summaryOf(step) || 'confirmed')]);
  } else if (state === 'failed' || state === 'skipped') {
    events.push([`${state} ${step.attempts.length}`, () => line(MARKS[state], step, stateOf(step))]);
  }
  return events;
}

/** `passed`: the unwind has gone on to an earlier step. */
function undoEvents(step: Step, passed: boolean, line: StepLine): Event[] {
  const events = step.undo ? retryEvents(step, step.undo, 'undo attempt', line) : [];
  const { state } = step;
  if (state === 'undone' || state === 'kept') {
    const what =
      state === 'undone' && step.call?.undoSummary ? `${brief(step.call.undoSummary, 160)} ${dim('→')} ` : '';
    events.push([state, () => line(MARKS[state], step, what + stateOf(step))]);
  } else if (passed && state === 'confirmed' && step.call && step.call.tier >= 2) {
    // The ledger marks it as kept only when the unwind ends.
    const text = `kept: it is ${step.call.reversibility}`;
    events.push(['kept', () => line(MARKS.kept, step, text)]);
  }
  return events;
}

/** Turns the revisions of a ledger into lines, each of which is printed once. */
export class Progress {
  private readonly printed = new Set<string>();
  private line: StepLine | undefined;

  /** `known` is a revision that the reader has already seen. */
  constructor(known?: Ledger) {
    if (known) this.update(known);
  }

  /** What has happened since the last revision: decisions, then calls in order, then undos in reverse. */
  update(ledger: Ledger): string[] {
    const line = this.lineFor(ledger);
    const decisions = ledger.decisions.map((decision, index): Event => {
      const step = ledger.steps.find(({ id }) => id === decision.step);
      const text = describeDecision(decision);
      // A live saga drops its oldest decisions, so their indexes shift.
      const key = ledger.live ? JSON.stringify(decision) : `${index}`;
      return [key, () => (step ? line(bold('›'), step, text) : `  ${bold('›')} ${text}`)];
    });
    const reached = ledger.stop?.choice === 'undo' ? ledger.steps.findIndex(({ undo }) => undo) : -1;
    const undos = ledger.steps.map((step, index) => ({ step, passed: reached >= 0 && reached < index }));
    return [
      ...this.newLines('', decisions),
      ...ledger.steps.flatMap((step) => this.newLines(step.id, callEvents(step, line))),
      ...undos.reverse().flatMap(({ step, passed }) => this.newLines(step.id, undoEvents(step, passed, line))),
      ...deferredSteps(ledger).flatMap(({ step, ...awaited }) =>
        this.newLines(step.id, [[`deferred ${awaited.of} ${awaited.until}`, () => renderStep(line, step, awaited)]]),
      ),
    ];
  }

  /** What is under way, for when the saga has been quiet for a moment. No worker serves the queues in `unserved`. */
  inProgress(ledger: Ledger, unserved: string[]): string[] {
    const line = this.lineFor(ledger);
    return ledger.steps.flatMap((step) => {
      const { queue } = step.terms;
      if (step.engine.busy && queue !== undefined && unserved.includes(queue)) {
        const text = `no worker serves its queue. Start one: ${command('worker', undefined, '--queue', queue)}`;
        return this.newLines(step.id, [['unserved', () => line(yellow('…'), step, text)]]);
      }
      const track = step.state === 'undoing' ? step.undo : step;
      if (track?.attempts.at(-1)?.outcome !== 'in-flight') return [];
      const text = [track === step ? 'running' : 'undoing', summaryOf(step)].filter(Boolean).join(': ');
      const key = `${step.state} ${track.attempts.length}`;
      return this.newLines(step.id, [[key, () => line(dim('…'), step, text)]]);
    });
  }

  /** A plan's columns are measured once: a long one has thousands of revisions, and its steps do not change. */
  private lineFor(ledger: Ledger): StepLine {
    return ledger.live || ledger.steps.length === 0 ? stepLines(ledger) : (this.line ??= stepLines(ledger));
  }

  private newLines(step: string, events: Event[]): string[] {
    return events.flatMap(([key, line]) => {
      const id = `${step}\n${key}`;
      if (this.printed.has(id)) return [];
      this.printed.add(id);
      return [line()];
    });
  }
}
