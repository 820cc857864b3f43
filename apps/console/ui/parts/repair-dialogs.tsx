// The dialogs that repair a stuck step, and that correct a wrong answer about one.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { landsUntil, saysNotHappened } from '../../../../contract/ledger/landing.js';
import type { Ledger, Repair, Step, Stuck } from '../../../../contract/ledger/ledger.js';
import { LIMITS } from '../../../../contract/limits.js';
import { owedUndos } from '../../../../contract/wording/stuck.js';
import type { Correctable } from '../../repair-views.js';
import { repairName, sentence } from '../words.js';
import { Clock, Note, Section, span } from './basics.js';
import { decideEach } from './bulk.js';
import { Field, Form, showDialog } from './dialog.js';
import { sendDecision } from './send.js';
import { undo } from './undo-dialog.js';

export const landsText = (until: number): string =>
  until === Infinity ? 'The request may still land' : `The request may still land for ${span(until - Date.now())}`;

function MayStillLand({ until }: { until: number }): VNode {
  return (
    <Note tone="warn" icon="clock">
      <strong>
        {landsText(until)}
        {until < Infinity && (
          <>
            , until <Clock at={new Date(until).toISOString()} />
          </>
        )}
        .
      </strong>
      <p>
        If it lands after this answer, the ledger is wrong about it.{' '}
        {until < Infinity ? 'Wait until then, and look again.' : 'The tool sets no limit on how late that can be.'}
      </p>
      {until < Infinity && (
        <label class="choice">
          <input type="checkbox" required /> <span>The provider has confirmed that it will not land</span>
        </label>
      )}
    </Note>
  );
}

export function UndoList({ title, undos }: { title: string; undos: ReturnType<typeof owedUndos> }): VNode | null {
  if (undos.length === 0) return null;
  return (
    <Section title={title}>
      <ol class="lines owed">
        {undos.map(({ step, tool, summary }) => (
          <li key={step}>
            <span>{summary}</span> {tool && <code>{tool}</code>}
          </li>
        ))}
      </ol>
    </Section>
  );
}

function PartField({ on }: Pick<Stuck, 'on'>): VNode {
  const label = `All that ${on === 'undo' ? 'the undo took back' : 'the call did'}, as JSON`;
  return (
    <>
      <Field name="result" label={label} required most={LIMITS.valueBytes} />
      <small>In the shape of the call's result, such as {'{"ids": [1, 2]}'}. Include what was reported before.</small>
    </>
  );
}

/** A call that was accepted has the provider's own answer already. */
function ResultField({ step }: { step: Step | undefined }): VNode {
  const required = step?.result === undefined;
  return (
    <>
      <Field name="result" label="The call's result, as JSON" required={required} most={LIMITS.valueBytes} />
      <small>Its undo and later steps use it, such as {'{"id": "ch_1"}'}. Type null if the call returns nothing.</small>
    </>
  );
}

/** Whether the earlier steps are undone after this answer. */
function unwinds({ live, stop }: Ledger, { on, cause }: Stuck, { as }: Repair, step?: Step): boolean {
  if (cause === 'past-point-of-no-return' || cause === 'reset') return false;
  const goesOn = as === 'happened' || as === 'skipped' || (as === 'partly' && step?.terms.resumable === true);
  return on === 'undo' || stop !== undefined || (!live && !goesOn);
}

function foundChange({ undo: track }: Step): boolean {
  const inAttempt = track?.attempts.some(({ outcome, cause }) => outcome === 'conflict' || cause === 'changed');
  return inAttempt === true || track?.checks.some(({ answer }) => answer === 'changed') === true;
}

export function repair(ledger: Ledger, stuck: Stuck, way: Repair): void {
  const [{ id }, { step: stepId, since, cause, discrepancy }] = [ledger, stuck];
  const step = ledger.steps.find((each) => each.id === stepId);
  const title = `${repairName(way)}: ${id}`;
  const meaning = <p>{sentence(way.meaning)}.</p>;
  if (way.action === 'undo') {
    const certainty = step?.after === undefined ? 'maybe' : 'surely';
    const overwrites = way.force && step && foundChange(step) ? certainty : undefined;
    return undo({ id, force: way.force, stuck: { step: stepId, since }, overwrites });
  }
  if (way.action === 'retry') {
    const items = [{ target: { id, step: stepId, cause }, text: discrepancy }];
    return void decideEach({ verb: 'retry', title, intro: meaning, items });
  }
  const until = saysNotHappened(way) ? landsUntil(step, stuck.on, Date.now()) : undefined;
  const body = { id, step: stepId, since, as: way.as };
  const owed = unwinds(ledger, stuck, way, step) ? owedUndos(ledger, stuck) : [];
  const pastNoReturn =
    !ledger.stop && ledger.steps.some(({ state, call }) => state === 'confirmed' && call && call.tier > 1);
  void showDialog(title, (close) => (
    <Form
      action="Resolve"
      onCancel={close}
      onSubmit={(fields) => sendDecision('resolve', { ...body, ...fields }, `Resolved as ${way.as}`, close)}
    >
      <Note tone="plain">{discrepancy}</Note>
      {until !== undefined && <MayStillLand until={until} />}
      {meaning}
      {!pastNoReturn && <UndoList title="These undos follow, in this order" undos={owed} />}
      <Field name="reason" label="How do you know?" required />
      {way.as === 'partly' ? <PartField on={stuck.on} /> : way.takesResult && <ResultField step={step} />}
    </Form>
  ));
}

function Correct({ ledger, wrong, close }: { ledger: Ledger; wrong: Correctable; close: () => void }): VNode {
  const { decision, repairs } = wrong;
  const [chosen, choose] = useState<Repair>();
  const step = ledger.steps.find(({ id }) => id === wrong.step);
  const body = { id: ledger.id, step: wrong.step, corrects: decision.as, at: decision.at };
  const until = chosen && saysNotHappened(chosen) ? landsUntil(step, 'call', Date.now()) : undefined;
  return (
    <Form
      action="Correct it"
      disabled={!chosen}
      onCancel={close}
      onSubmit={(fields) => sendDecision('correct', { ...body, ...fields }, `Corrected to ${chosen?.as}`, close)}
    >
      <Note tone="plain" icon="person">
        <strong>{step?.call?.summary ?? wrong.step}</strong>
        <p>
          <span>{decision.by}</span> resolved it as {decision.as} at <Clock at={decision.at} />:{' '}
          <q>{decision.reason}</q>
        </p>
      </Note>
      <fieldset class="choices">
        <legend>What is true?</legend>
        {repairs.map((way) => (
          <label key={way.as} class="choice">
            <input type="radio" name="as" value={way.as} onChange={() => choose(way)} />
            <span>
              <strong>{repairName(way)}</strong> <small>{sentence(way.meaning)}</small>
            </span>
          </label>
        ))}
      </fieldset>
      {until !== undefined && <MayStillLand until={until} />}
      <p>The first answer stays in the ledger and the audit, and the correction is added after it.</p>
      <Field name="reason" label="How do you know?" required />
      {chosen?.as === 'partly' ? <PartField on="call" /> : chosen?.takesResult && <ResultField step={step} />}
    </Form>
  );
}

export function correct(ledger: Ledger, wrong: Correctable): void {
  void showDialog(`Correct the answer about ${wrong.step}`, (close) => (
    <Correct ledger={ledger} wrong={wrong} close={close} />
  ));
}
