import type { VNode } from 'preact';
import { formatFault } from '../../../../contract/errors.js';
import { type Gate, hasEnded, type Ledger } from '../../../../contract/ledger/ledger.js';
import { originOf, parentOf } from '../../../../contract/ledger/origin.js';
import type { SagaDetails } from '../../repair-views.js';
import { withQuery } from '../api.js';
import { pause, resume } from '../parts/actions.js';
import { Badge, Clock, Facts, Note, SagaLink, Section, Waiting, When } from '../parts/basics.js';
import { GateFacts, GateHeading } from '../parts/gate.js';
import { Icon } from '../parts/icon.js';
import { StuckFacts } from '../parts/stuck.js';
import { Timeline } from '../parts/timeline.js';
import { KIND } from '../parts/tree.js';
import { RemainingList, undo } from '../parts/undo-dialog.js';
import { useLive } from '../use-live.js';
import { useArmed } from '../use-stable-list.js';
import { sentence, STATUS } from '../words.js';
import { confirmGates } from './inbox-decide.js';
import { editGate } from './inbox-edit.js';

/** Cards come and go as the saga moves, so these buttons open a dialog that names the gate. */
function GateCard({ ledger, gate }: { ledger: Ledger; gate: Gate }): VNode {
  const gates = [{ ...gate, id: ledger.id, agent: ledger.agent, ...originOf(ledger, gate.step) }];
  const disabled = !useArmed(gate.code);
  return (
    <section class="card stack">
      <GateHeading gate={gate} />
      <GateFacts ledger={ledger} gate={gate} />
      {gate.kind === 'confirm' ? (
        <Note tone="info" icon="person">
          Only the end user can answer this, through the host application.
        </Note>
      ) : (
        <footer>
          <button disabled={disabled} onClick={() => void confirmGates('reject', gates)}>
            Reject
          </button>
          {gate.kind === 'call' && (
            <button disabled={disabled} onClick={() => void editGate(gates[0]!)}>
              Edit…
            </button>
          )}
          <button class="primary" disabled={disabled} onClick={() => void confirmGates('approve', gates)}>
            Approve
          </button>
        </footer>
      )}
    </section>
  );
}

function Heading({ ledger, temporalUrl, undo: offer }: SagaDetails): VNode {
  const { id, status, goal, live, paused } = ledger;
  return (
    <header class="saga-head">
      <div class="subject">
        <p class="chips">
          <Badge label={STATUS[status]} />{' '}
          {live && <Badge label={[live.branch ? KIND[live.branch.kind] : 'Live', 'plain']} />}{' '}
          {goal && <code>{id}</code>}
        </p>
        <h1>{goal ?? id}</h1>
      </div>
      <div class="chips">
        {temporalUrl && (
          <a class="button" href={temporalUrl} target="_blank" rel="noreferrer">
            Temporal UI <Icon name="out" />
          </a>
        )}
        {!hasEnded(status) && !live?.branch && (
          <button onClick={() => (paused ? resume(id) : pause(id))}>
            <Icon name="pause" /> {paused ? 'Resume' : 'Pause'}
          </button>
        )}
        <button
          aria-keyshortcuts="u"
          disabled={offer.does === 'nothing'}
          title={offer.does === 'nothing' ? offer.why : undefined}
          onClick={() => undo({ id, stops: offer.does === 'stop' })}
        >
          <Icon name="undo" /> {offer.does === 'stop' ? 'Stop…' : 'Undo…'}
        </button>
      </div>
    </header>
  );
}

function About({ ledger }: { ledger: Ledger }): VNode {
  const { agent, user, startedAt, endedAt, reason, paused, remaining, faults, ignored } = ledger;
  // A gate and a stuck step explain themselves, but not what made the saga stop before them.
  const why = ledger.gates.length > 0 || ledger.stuck || paused ? ledger.stop?.reason : reason;
  const names = ledger.steps.flatMap(({ id, tool, live }) => [id, tool, live?.name ?? id]);
  return (
    <section class="card stack">
      <Facts
        of={{
          'Part of': ledger.live?.branch && <SagaLink id={parentOf(ledger.id)} />,
          Agent: agent,
          'Acting for': user,
          Started: <When at={startedAt} />,
          Ended: endedAt && <When at={endedAt} />,
          [ledger.stop ? 'Why it stopped' : 'Reason']: why && sentence(why, names),
          Paused: paused && <When at={paused.since} />,
          'Paused by': paused?.by,
          'Paused for': paused?.reason,
        }}
      />
      {remaining.length > 0 && (
        <Section title="What remains">
          <RemainingList remaining={remaining} />
        </Section>
      )}
      {faults.length > 0 && (
        <Section title="Faults">
          <ul class="lines">
            {faults.map((fault, index) => (
              <li key={index}>{formatFault(fault)}</li>
            ))}
          </ul>
        </Section>
      )}
      {ignored.length > 0 && (
        <Section title="Ignored signals">
          <ul class="lines attempts">
            {ignored.map(({ at, signal, why }, index) => (
              <li key={index}>
                <strong>{signal}</strong> <Clock at={at} />
                <p>{sentence(why)}</p>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </section>
  );
}

export function Saga({ id }: { id: string }): VNode {
  const { data: view, problem } = useLive<SagaDetails>(withQuery('saga', { id }));
  if (!view) return <Waiting problem={problem} />;
  const { ledger } = view;
  return (
    <div class="sheet scroll" tabIndex={0}>
      <Heading {...view} />
      {problem && <Note tone="bad">This may be out of date. {problem.message}</Note>}
      <div class="columns">
        <section class="card">
          <Timeline {...view} />
        </section>
        <div class={ledger.gates.length + view.stuck.length > 0 ? 'stack waiting' : 'stack'}>
          {ledger.gates.map((gate) => (
            <GateCard key={gate.code} ledger={ledger} gate={gate} />
          ))}
          {view.stuck.map((stuck) => (
            <section key={stuck.step} class="card stack">
              <StuckFacts ledger={ledger} stuck={stuck} />
            </section>
          ))}
          <About ledger={ledger} />
        </div>
      </div>
    </div>
  );
}
