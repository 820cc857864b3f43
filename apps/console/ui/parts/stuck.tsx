import type { VNode } from 'preact';
import { needsComparison } from '../../../../contract/ledger/comparison.js';
import { landsUntil, saysNotHappened } from '../../../../contract/ledger/landing.js';
import type { Ledger, Stuck } from '../../../../contract/ledger/ledger.js';
import { isSetAside } from '../../../../contract/ledger/origin.js';
import { SET_ASIDE } from '../../../../contract/wording/origin.js';
import { owedUndos } from '../../../../contract/wording/stuck.js';
import { CAUSE, repairName, sentence } from '../words.js';
import { Attempts } from './attempts.js';
import { Badge, Facts, Note, SagaLink, Section, When } from './basics.js';
import { Compared, useComparison } from './comparison.js';
import { originFacts } from './origin.js';
import { landsText, repair, UndoList } from './repair-dialogs.js';
import { Value } from './value.js';

/** Advice is takeback's own text, which has the names of a tool's fields in backticks. */
function withCode(advice: string): (VNode | string)[] {
  return advice.split('`').map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part));
}

function State({ id, step }: { id: string; step: string | undefined }): VNode {
  return <Compared reading={useComparison(id, step)} />;
}

/** What an operator needs in order to repair the step, and the possible repairs. */
export function StuckFacts({ ledger, stuck }: { ledger: Ledger; stuck: Stuck }): VNode {
  const step = ledger.steps.find(({ id }) => id === stuck.step);
  const until = landsUntil(step, stuck.on, Date.now());
  const summary = (stuck.on === 'undo' && step?.call?.undoSummary) || step?.call?.summary;
  return (
    <>
      <header class="subject">
        <p class="chips">
          <Badge label={[CAUSE[stuck.cause], 'bad']} /> {stuck.tool && <code>{stuck.tool}</code>}
        </p>
        <h2>{summary ?? ledger.id}</h2>
      </header>
      <Note tone="bad">{stuck.discrepancy}</Note>
      {isSetAside(ledger, stuck.step) && <Note tone="info">{SET_ASIDE}</Note>}
      <Facts
        of={{
          Saga: <SagaLink id={ledger.id} shortcut="o" />,
          Step: step && `${step.id}${stuck.on ? `, its ${stuck.on}` : ''}`,
          ...originFacts(ledger, stuck.step),
          Owner: stuck.owner,
          'Needs role': stuck.roles?.join(' or '),
          Stuck: <When at={stuck.since} />,
          Advice: stuck.advice && withCode(stuck.advice),
        }}
      />
      {needsComparison(stuck) && <State key={stuck.since} id={ledger.id} step={stuck.step} />}
      <Section title="Ways out">
        <ul class="repairs">
          {stuck.repairs.map((way) => (
            <li key={repairName(way)}>
              <button onClick={() => repair(ledger, stuck, way)}>{repairName(way)}</button>
              <span>
                {sentence(way.meaning)}
                {until !== undefined && saysNotHappened(way) && <strong>{landsText(until)}</strong>}
              </span>
            </li>
          ))}
        </ul>
      </Section>
      <UndoList
        title={stuck.on === 'undo' || ledger.stop ? 'Undos that wait behind it' : 'What stopping would undo'}
        undos={owedUndos(ledger, stuck)}
      />
      {step && (
        <>
          <Section title="Attempts">
            <Attempts step={step} />
          </Section>
          <Section title="Arguments">
            <Value value={step.args} />
          </Section>
        </>
      )}
    </>
  );
}
