// A saga's steps, decisions and undos, in the order that they happened.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Ledger, Step, Undo } from '../../../../contract/ledger/ledger.js';
import { savedNote } from '../../../../contract/ledger/saved.js';
import { readableState } from '../../../../contract/wording/states.js';
import { awaitedIn } from '../../../../contract/ledger/awaited.js';
import type { SagaDetails } from '../../repair-views.js';
import { type Label, sentence, STATE, STATUS, SUBMITTED, TIER, type Tone } from '../words.js';
import { Attempts } from './attempts.js';
import { Badge, Clock, Facts, Section, When } from './basics.js';
import { DecisionEvent, Event } from './decision-event.js';
import { Icon, type IconName } from './icon.js';
import { asTree, type Timed } from './tree.js';
import { undo } from './undo-dialog.js';
import { Value } from './value.js';

interface OfStep {
  view: SagaDetails;
  step: Step;
}

function StepDetails({ view, step }: OfStep): VNode {
  const values = {
    'Arguments that the agent gave': step.edits?.[0]?.replaced.args,
    [step.edits ? 'Arguments, as edited' : 'Arguments']: step.args,
    Result: step.result,
    Before: readableState(step.before),
    After: readableState(step.after),
  };
  const undoable = step.state === 'confirmed' && step.call && step.call.tier < 2 && step.call.reversibility !== 'read';
  return (
    <div class="stack">
      <Facts
        of={{
          Touches: step.call?.resources.join(', '),
          'Guards passed': step.call?.guards.join(', '),
          'Gate waived by': step.call?.waivedBy,
          'Undo window ends': undoable && step.undoableUntil && <When at={step.undoableUntil} />,
        }}
      />
      {Object.entries(values).map(
        ([name, value]) =>
          value !== undefined && (
            <Section key={name} title={name}>
              <Value value={value} />
            </Section>
          ),
      )}
      <Section title="Attempts">
        <Attempts step={step} />
      </Section>
      {undoable && view.undo.does === 'undo' && (
        <p>
          <button onClick={() => undo({ id: view.ledger.id, to: step.id })}>
            <Icon name="undo" /> Undo back to here
          </button>
        </p>
      )}
    </div>
  );
}

const ICONS: Record<Tone, IconName> = { plain: 'dot', good: 'check', info: 'check', warn: 'clock', bad: 'cross' };

function WaitsUntil({ at }: { at: string }): VNode {
  return (
    <span>
      Waits for the provider's answer until <Clock at={at} /> (<When at={at} />)
    </span>
  );
}

function StepEvent({ view, step }: OfStep): VNode {
  const [open, setOpen] = useState(false);
  const awaited = awaitedIn(view.ledger, step);
  const state = awaited?.of === 'call' ? SUBMITTED : STATE[step.state];
  const { redoes, redoneAs } = step.live ?? {};
  const tier = step.call?.tier ?? 0;
  return (
    <Event icon={step.state === 'kept' ? 'alert' : ICONS[state[1]]} tone={state[1]} at={step.attempts[0]?.startedAt}>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <strong>{step.call?.summary ?? step.id}</strong>
          <span class="chips">
            <Badge label={state} /> {step.accepted && <Badge label={['Accepted, not verified', 'warn']} />}
            {step.edits && <Badge label={['Edited', 'info']} />}
            {redoes && <Badge label={[`Redo of ${redoes}`, 'info']} />}
            {redoneAs && <span class="muted">Redo: {redoneAs}</span>}
            {tier > 1 && <Badge label={TIER[tier]!} />} <code>{step.tool}</code>
            <span class="muted">{step.id}</span>
          </span>
          {awaited?.of === 'call' && <WaitsUntil at={awaited.until} />}
          {step.reason && <span class="muted">{sentence(step.reason)}</span>}
        </summary>
        {open && <StepDetails view={view} step={step} />}
      </details>
    </Event>
  );
}

function undoLabel({ state, live }: Step, { verified, byHand, alreadyBack, attempts }: Undo): Label {
  if (live?.setAside && live.stuck) return ['Conflict, set aside', 'warn'];
  const last = attempts.at(-1)?.cause;
  if (state === 'kept' && last === 'not-shown') return ['Change not seen', 'warn'];
  if (state === 'undone' && last === 'needless' && !verified && !byHand) return ['Nothing sent', 'plain'];
  if (state === 'kept' && alreadyBack) return ['Taken back by someone else', 'warn'];
  if (state !== 'undone') return [state === 'kept' ? 'Not undone' : 'Not finished', 'warn'];
  return verified ? ['Verified', 'good'] : [byHand ? 'By hand' : 'Acknowledged only', 'plain'];
}

function UndoEvent({ view: { ledger }, step, track, at }: OfStep & { track: Undo; at: string }): VNode {
  const awaited = awaitedIn(ledger, step);
  const until = awaited?.of === 'undo' ? awaited.until : undefined;
  return (
    <Event icon="undo" tone={step.state === 'undone' ? 'info' : 'warn'} at={at}>
      <strong>{step.call?.undoSummary ?? `Undo: ${step.call?.summary ?? step.id}`}</strong>
      <span class="chips">
        <Badge label={until ? SUBMITTED : undoLabel(step, track)} />{' '}
        {track.forced && <Badge label={['Forced', 'warn']} />}
        <span class="muted">Undo of {step.id}</span>
        {track.attempts.length > 1 && <span class="muted">{track.attempts.length} attempts</span>}
      </span>
      {until && <WaitsUntil at={until} />}
      {!until && step.state !== 'undone' && track.attempts.at(-1)?.message && (
        <span>{sentence(track.attempts.at(-1)!.message!)}</span>
      )}
      {track.residue && <span>This stays: {track.residue}</span>}
      {track.saved && <span>{savedNote(ledger.id, [step])}</span>}
      {track.doubt && !track.verified && <span>{sentence(track.doubt)}</span>}
    </Event>
  );
}

function NoReturn({ step, passed }: { step: Step; passed: boolean }): VNode {
  return (
    <li class={`no-return ${passed ? 'bad' : 'plain'}`}>
      <Icon name="flag" />
      <strong>Point of no return</strong>
      <span>{passed ? `${step.id} cannot be taken back` : 'not passed'}</span>
    </li>
  );
}

/** A step that has sent nothing stands at its gate, or else just after the step before it. */
function placeOf(step: Step, { gates, decisions }: Ledger): string | undefined {
  const gate = gates.find((each) => each.step === step.id);
  return step.attempts[0]?.startedAt ?? gate?.openedAt ?? decisions.findLast((each) => each.step === step.id)?.at;
}

/** When the undo took effect, or else when it was last tried. */
function timeOfUndo({ state, undo: track }: Step): string | undefined {
  const tried = track?.attempts.at(-1)?.startedAt;
  return state === 'undone' ? (track.endedAt ?? tried) : (tried ?? track?.endedAt);
}

export function Timeline(view: SagaDetails): VNode {
  const { ledger, noReturn } = view;
  const events: Timed[] = [];
  const oneWay = noReturn ?? ledger.steps.find(({ call }) => call && call.tier > 1)?.id;
  let time = Date.parse(ledger.startedAt);
  for (const step of ledger.steps) {
    const place = placeOf(step, ledger);
    time = place ? Date.parse(place) : time + 0.001;
    if (step.id === oneWay)
      events.push([time, <NoReturn key="no-return" step={step} passed={step.id === noReturn} />, step.id]);
    events.push([time, <StepEvent key={`call ${step.id}`} view={view} step={step} />, step.id]);
  }
  for (const [index, decision] of ledger.decisions.entries()) {
    // An approval comes before the call that it let through, also within one millisecond.
    const at = Date.parse(decision.at) - (['approve', 'confirm'].includes(decision.action) ? 0.5 : 0);
    events.push([at, <DecisionEvent key={index} view={view} index={index} />, decision.step]);
  }
  for (const step of ledger.steps.toReversed()) {
    const at = timeOfUndo(step);
    if (!step.undo || !at) continue;
    events.push([
      Date.parse(at) + 0.5,
      <UndoEvent key={`undo ${step.id}`} view={view} step={step} track={step.undo} at={at} />,
      step.id,
    ]);
  }
  // A correction can change the status of a saga that has ended.
  const isCorrected = ledger.decisions.some(({ corrects, at }) => corrects && at > (ledger.endedAt ?? at));
  return (
    <ol class="timeline" aria-label="Timeline">
      <Event icon="dot" tone="plain" at={ledger.startedAt}>
        <strong>Started</strong>
      </Event>
      {asTree(view, events)}
      {ledger.endedAt && (
        <Event icon="dot" tone={STATUS[ledger.status][1]} at={isCorrected ? undefined : ledger.endedAt}>
          <strong>
            {isCorrected ? 'Now' : 'Ended'}: {STATUS[ledger.status][0].toLowerCase()}
          </strong>
        </Event>
      )}
    </ol>
  );
}
