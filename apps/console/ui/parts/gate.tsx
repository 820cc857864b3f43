import type { VNode } from 'preact';
import type { Gate, Ledger, Step } from '../../../../contract/ledger/ledger.js';
import { originOf } from '../../../../contract/ledger/origin.js';
import { undoSummary } from '../../../../contract/wording/phrases.js';
import { earlierLines } from '../../../../contract/wording/earlier.js';
import { holdsOf } from '../holds.js';
import { type Label, sentence, TIER } from '../words.js';
import { Badge, Facts, fullTime, Note, SagaLink, Section, When } from './basics.js';
import { Diff, Preview } from './diff.js';
import { Icon } from './icon.js';
import { originFacts } from './origin.js';
import { Value } from './value.js';

export function riskOf({ kind, tier }: Pick<Gate, 'kind' | 'tier'>): Label {
  return kind === 'undo' ? ['Undo', 'info'] : TIER[tier]!;
}

export function Holds({ gate }: { gate: Parameters<typeof holdsOf>[0] }): VNode {
  return (
    <>
      {holdsOf(gate).map(({ label: [name, tone], text }) => (
        <Note key={name} tone={tone} icon="pause">
          {text}
        </Note>
      ))}
    </>
  );
}

/** Each change that an operator made to the arguments, the latest first. */
export function Edits({ step: { edits = [], args } }: { step: Step }): VNode {
  const sections = edits.map(({ at, by, reason, gate, replaced }, index) => (
    <Section key={gate} title={`Edited by ${by ?? 'an unnamed operator'}`}>
      <Facts of={{ When: <When at={at} />, Reason: reason, 'It was': replaced.summary }} />
      <Diff from={replaced.args} to={edits[index + 1]?.replaced.args ?? args} names={['before the edit', 'after it']} />
    </Section>
  ));
  return <>{sections.reverse()}</>;
}

/** What an approver needs in order to decide. */
export function GateFacts({ ledger, gate }: { ledger: Ledger; gate: Gate }): VNode {
  const stepOf = (id: string): Ledger['steps'][number] | undefined => ledger.steps.find((step) => step.id === id);
  const step = stepOf(gate.step);
  const before = step?.before;
  const approvals = `${gate.approvals.length} of ${gate.needs}`;
  return (
    <>
      <Holds gate={{ ...gate, id: ledger.id, agent: ledger.agent, ...originOf(ledger, gate.step) }} />
      {gate.earlier && (
        <Note tone="warn" icon="pause">
          Earlier calls of this conversation are not done:
          <ul>
            {earlierLines(gate).map((line) => (
              <li key={line}>{line}</li>
            ))}
          </ul>
        </Note>
      )}
      <Facts
        of={{
          ...originFacts(ledger, gate.step),
          'Acting for': ledger.user,
          Saga: <SagaLink id={ledger.id} shortcut="o" />,
          Goal: ledger.goal,
          'Held because': sentence(gate.why),
          Touches: gate.resources.join(', '),
          Owner: step?.terms.owner,
          'Needs role': gate.roles?.join(' or '),
          Approvals: gate.needs > 1 && (
            <span class="meta">
              {[approvals, ...gate.approvals].map((text) => (
                <span key={text}>{text}</span>
              ))}
            </span>
          ),
          Deadline: (
            <>
              <When at={gate.deadline} /> <span class="muted">{fullTime(gate.deadline)}</span>
            </>
          ),
        }}
      />
      {step && <Edits step={step} />}
      {gate.preview !== undefined ? (
        <Section title="Preview">
          <Preview value={gate.preview} />
        </Section>
      ) : (
        before !== undefined && (
          <Section title="State before the call">
            <Value value={before} />
          </Section>
        )
      )}
      <Section title="Arguments">
        <Value value={gate.args} />
      </Section>
      {gate.kind !== 'undo' && (
        <Section title="Guards passed">
          <p class="chips">
            {gate.guards.length === 0 && <span class="muted">This tool has no guards.</span>}
            {gate.guards.map((name) => (
              <span key={name} class="badge good">
                <Icon name="check" /> {name}
              </span>
            ))}
          </p>
        </Section>
      )}
      <Section title={gate.kind === 'confirm' ? 'If declined' : 'If rejected, or left to expire'}>
        <Note tone="plain" icon="undo">
          {gate.onRejection}
          {gate.rejectionUndoes.length > 0 && (
            <ol>
              {gate.rejectionUndoes.map((id) => {
                const undone = stepOf(id);
                return <li key={id}>{undone ? undoSummary(undone) : id}</li>;
              })}
            </ol>
          )}
        </Note>
      </Section>
    </>
  );
}

export function GateHeading({ gate }: { gate: Pick<Gate, 'kind' | 'tier' | 'tool' | 'code' | 'summary'> }): VNode {
  return (
    <header class="subject">
      <p class="chips">
        <Badge label={riskOf(gate)} /> <code>{gate.tool}</code> <span class="muted">Gate {gate.code}</span>
      </p>
      <h2>{gate.summary}</h2>
    </header>
  );
}
