import type { VNode } from 'preact';
import { originOf } from '../../../../contract/ledger/origin.js';
import { useState } from 'preact/hooks';
import { isStored } from '../../../../contract/blobs.js';
import type { Ledger } from '../../../../contract/ledger/ledger.js';
import { LIMITS } from '../../../../contract/limits.js';
import type { Progress } from '../../gate-views.js';
import type { GateItem, SagaView } from '../../views.js';
import { hrefOf } from '../address.js';
import { withQuery } from '../api.js';
import { TONES } from '../batch-words.js';
import { Badge, Facts, Note, SagaLink, Section, Waiting, When } from '../parts/basics.js';
import { BackButton } from '../parts/controls.js';
import { Edits, GateFacts, GateHeading } from '../parts/gate.js';
import { useLive } from '../use-live.js';
import { useArmed } from '../use-stable-list.js';
import { DECIDED, STATUS } from '../words.js';
import { answerGate, answerOf, draftOf, gateKey, isClosed, isSending, setDraft } from './inbox-decide.js';
import { editGate } from './inbox-edit.js';

interface Props {
  id: string;
  code: string;
  /** Its row, if the list has one. */
  item?: GateItem;
  onBack: () => void;
}

function Afterwards({ id, code }: { id: string; code: string }): VNode | null {
  const { data } = useLive<Progress>(withQuery('progress', { id, gate: code }));
  if (!data) return null;
  const tone = TONES[data.phase];
  return (
    <Note tone={tone} icon={tone === 'good' ? 'check' : tone === 'bad' ? 'alert' : 'clock'}>
      {data.text}
    </Note>
  );
}

function Closed({ ledger, code, item }: Pick<Props, 'code' | 'item'> & { ledger: Ledger }): VNode {
  const last = ledger.decisions.findLast(({ gate }) => gate === code);
  const step = ledger.steps.find(({ id }) => id === last?.step);
  const others = ledger.gates.filter(({ kind }) => kind !== 'confirm');
  // After an edit, the row's summary is of a call that was never made.
  const summary = step?.edits ? step.call?.summary : (item?.summary ?? step?.call?.summary);
  return (
    <>
      <header class="subject">
        <p class="chips">
          <Badge label={['Closed', 'plain']} /> {step && <code>{step.tool}</code>}{' '}
          <span class="muted">Gate {code}</span>
        </p>
        <h2>{summary ?? 'This gate is not open'}</h2>
      </header>
      {last && <Afterwards id={ledger.id} code={code} />}
      <Facts
        of={{
          Gate: last && `${DECIDED[last.action]}${last.edited ? ', with changes' : ''}`,
          By: last?.by && (
            <>
              <span>{last.by}</span> <Badge label={last.signed ? ['Signed', 'good'] : ['Self-declared', 'plain']} />
            </>
          ),
          When: last && <When at={last.at} />,
          Reason: last?.reason,
          Saga: <SagaLink id={ledger.id} shortcut="o" />,
          'It is now': <Badge label={STATUS[ledger.status]} />,
        }}
      />
      {step && <Edits step={step} />}
      {others.length > 0 && (
        <Section title="The saga now waits for">
          <ul class="lines">
            {others.map((gate) => (
              <li key={gate.code}>
                <a href={hrefOf('inbox', { id: ledger.id, gate: gate.code })}>{gate.summary}</a>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

function Controls({ ledger, gate }: { ledger: Ledger; gate: Ledger['gates'][number] }): VNode {
  const subject = { ...gate, id: ledger.id, agent: ledger.agent, ...originOf(ledger, gate.step) };
  const key = gateKey(subject);
  const [reason, setReason] = useState(draftOf(key));
  const answer = answerOf(key);
  const disabled = !useArmed(key) || isSending(answer) || isClosed(answer);
  const tooLarge = isStored(gate.args);
  return (
    <footer class="decide">
      <input
        aria-label="Reason"
        placeholder="Reason, for the ledger"
        dir="auto"
        maxLength={LIMITS.textLength}
        value={reason}
        onInput={({ currentTarget: { value } }) => {
          setDraft(key, value);
          setReason(value);
        }}
      />
      <button aria-keyshortcuts="r" disabled={disabled} onClick={() => void answerGate('reject', subject)}>
        Reject <kbd aria-hidden="true">R</kbd>
      </button>
      {gate.kind === 'call' && (
        <button
          aria-keyshortcuts="e"
          title={tooLarge ? 'These arguments are too large to edit' : 'Change the arguments, then approve'}
          disabled={disabled || tooLarge}
          onClick={() => editGate(subject)}
        >
          Edit <kbd aria-hidden="true">E</kbd>
        </button>
      )}
      <button
        class="primary"
        aria-keyshortcuts="a"
        disabled={disabled}
        onClick={() => void answerGate('approve', subject)}
      >
        Approve <kbd aria-hidden="true">A</kbd>
      </button>
    </footer>
  );
}

/** One gate, by its code. If the saga opens another, that is a new row, and this one reads as closed. */
export function InboxDetail({ id, code, item, onBack }: Props): VNode {
  const { data, problem } = useLive<SagaView>(withQuery('saga', { id }));
  const ledger = data?.ledger;
  const gate = ledger?.gates.find((each) => each.code === code);
  return (
    <aside class="detail" aria-label="Request">
      <BackButton onClick={onBack} />
      <div class="detail-body stack" tabIndex={0}>
        {!ledger && item && <GateHeading gate={item} />}
        {!ledger && <Waiting problem={problem} />}
        {ledger && problem && <Note tone="bad">This may be out of date. {problem.message}</Note>}
        {ledger && !gate && <Closed ledger={ledger} code={code} item={item} />}
        {ledger && gate && (
          <>
            <GateHeading gate={gate} />
            {gate.kind === 'confirm' && (
              <Note tone="info" icon="person">
                Only the end user can answer this, through the host application.
              </Note>
            )}
            <GateFacts ledger={ledger} gate={gate} />
            {data?.temporalUrl && (
              <a href={data.temporalUrl} target="_blank" rel="noreferrer">
                Open it in the Temporal UI
              </a>
            )}
          </>
        )}
      </div>
      {ledger && gate && gate.kind !== 'confirm' && <Controls ledger={ledger} gate={gate} />}
    </aside>
  );
}
