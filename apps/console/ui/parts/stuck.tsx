import type { VNode } from 'preact';
import type { Ledger, Stuck } from '../../../../contract/ledger/ledger.js';
import { CAUSE, repairName, sentence } from '../words.js';
import { repair } from './actions.js';
import { Attempts } from './attempts.js';
import { Badge, Facts, Note, SagaLink, Section, When } from './basics.js';
import { Diff } from './diff.js';
import { Value } from './value.js';

/** What an operator needs in order to repair the step, and the possible repairs. */
export function StuckFacts({ ledger, stuck }: { ledger: Ledger; stuck: Stuck }): VNode {
  const step = ledger.steps.find(({ id }) => id === stuck.step);
  const { expected, found } = stuck;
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
      <Facts
        of={{
          Saga: <SagaLink id={ledger.id} shortcut="o" />,
          Step: step && `${step.id}${stuck.on ? `, its ${stuck.on}` : ''}`,
          Agent: ledger.agent,
          Owner: stuck.owner,
          'Needs role': stuck.roles?.join(' or '),
          Stuck: <When at={stuck.since} />,
          'Still owed': stuck.owed.length > 0 && `The undo of ${stuck.owed.join(', then ')}`,
          Advice: stuck.advice,
        }}
      />
      {expected !== undefined && found !== undefined && (
        <Section title="Expected and found">
          <Diff from={expected} to={found} names={['expected', 'found']} />
        </Section>
      )}
      <Section title="Ways out">
        <ul class="repairs">
          {stuck.repairs.map((way) => (
            <li key={repairName(way)}>
              <button onClick={() => repair(ledger.id, stuck, way)}>{repairName(way)}</button>
              <span>{sentence(way.meaning)}</span>
            </li>
          ))}
        </ul>
      </Section>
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
