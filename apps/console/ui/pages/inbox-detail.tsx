import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { LIMITS } from '../../../../contract/limits.js';
import type { GateItem, SagaView } from '../../views.js';
import { withQuery } from '../api.js';
import { Badge, Facts, Note, SagaLink, Waiting } from '../parts/basics.js';
import { BackButton } from '../parts/controls.js';
import { GateFacts, GateHeading } from '../parts/gate.js';
import { useLive } from '../use-live.js';
import { useArmed } from '../use-stable-list.js';
import { DECIDED, STATUS } from '../words.js';
import { type Answer, type GateVerb, isClosed, isSending } from './inbox-decide.js';

interface Props {
  item: GateItem;
  answer?: Answer;
  onDecide: (verb: GateVerb, reason?: string) => void;
  onBack: () => void;
}

function Closed({ view: { ledger }, code }: { view: SagaView; code: string }): VNode {
  const last = ledger.decisions.findLast(({ gate }) => gate === code);
  return (
    <Facts
      of={{
        Gate: last ? DECIDED[last.action] : 'No longer open',
        By: last?.by && (
          <>
            <span>{last.by}</span> <Badge label={last.signed ? ['Signed', 'good'] : ['Self-declared', 'plain']} />
          </>
        ),
        Reason: last?.reason,
        Saga: <SagaLink id={ledger.id} shortcut="o" />,
        'It is now': <Badge label={STATUS[ledger.status]} />,
      }}
    />
  );
}

/** One gate, by its code. If the saga opens another, that is a new row, and this one reads as closed. */
export function InboxDetail({ item, answer, onDecide, onBack }: Props): VNode {
  const { data, problem } = useLive<SagaView>(withQuery('saga', { id: item.id }), 3000);
  const [reason, setReason] = useState('');
  const gate = data?.ledger.gates.find(({ code }) => code === item.code);
  const disabled = !useArmed(item.code) || !gate || isSending(answer) || isClosed(answer);
  const decide = (verb: GateVerb) => () => onDecide(verb, reason.trim() || undefined);
  return (
    <aside class="detail" aria-label="Request">
      <BackButton onClick={onBack} />
      <div class="detail-body stack" tabIndex={0}>
        <GateHeading gate={gate ?? item} />
        {!data && <Waiting problem={problem} />}
        {data && (gate ? <GateFacts ledger={data.ledger} gate={gate} /> : <Closed view={data} code={item.code} />)}
      </div>
      <div role="status" class="detail-status">
        {answer?.outcome && (
          <Note tone={answer.outcome.ok ? 'good' : 'bad'} icon={answer.outcome.ok ? 'check' : 'alert'}>
            {answer.outcome.message}
          </Note>
        )}
      </div>
      <footer class="decide">
        <input
          aria-label="Reason"
          placeholder="Reason, for the ledger"
          maxLength={LIMITS.textLength}
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
        <button aria-keyshortcuts="r" disabled={disabled} onClick={decide('reject')}>
          Reject <kbd aria-hidden="true">R</kbd>
        </button>
        <button class="primary" aria-keyshortcuts="a" disabled={disabled} onClick={decide('approve')}>
          Approve <kbd aria-hidden="true">A</kbd>
        </button>
      </footer>
    </aside>
  );
}
