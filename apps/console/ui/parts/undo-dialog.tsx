// The undo of a saga, or the forced undo of one step. It shows a dry run, and any change that it would overwrite.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Remaining, Stuck } from '../../../../contract/ledger/ledger.js';
import type { DryRun, Problem } from '../../views.js';
import { problemOf, read, withQuery } from '../api.js';
import { sentence } from '../words.js';
import { Badge, Note, Section } from './basics.js';
import { Compared, useComparison } from './comparison.js';
import { Field, Form, showDialog } from './dialog.js';
import { sendDecision } from './send.js';

export function RemainingList({ remaining }: { remaining: Remaining[] }): VNode {
  return (
    <ul class="lines">
      {remaining.map(({ step, tool, certain, reason, correction }) => (
        <li key={step}>
          <Badge label={[certain ? 'Stays' : 'May stay', 'warn']} /> <strong>{step}</strong> <code>{tool}</code>
          <p>
            {sentence(reason)}
            {correction && `. Correct it with ${correction}`}
          </p>
        </li>
      ))}
    </ul>
  );
}

interface UndoScope {
  id: string;
  to?: string;
  turn?: string;
  force?: true;
  stuck?: Pick<Stuck, 'step' | 'since'>;
  /** Set if the stuck step's state is not as the call left it. `maybe`: what the call left is not known. */
  overwrites?: 'surely' | 'maybe';
  /** The saga has done nothing yet, so this only stops it. */
  stops?: boolean;
}

function Plan({ plan, overwrites }: { plan: DryRun } & Pick<UndoScope, 'overwrites'>): VNode {
  return (
    <>
      {!overwrites && (
        <Note tone="info" icon="undo">
          <strong>Dry run: nothing has changed yet.</strong>
          <p>{plan.message}</p>
        </Note>
      )}
      {plan.undo.length > 0 && (
        <Section title="Would undo, in this order">
          <ol class="lines">
            {plan.undo.map(({ step, tool, summary, note }) => (
              <li key={step}>
                <strong>{summary}</strong> <code>{tool}</code>
                {note && <p>{sentence(note)}</p>}
              </li>
            ))}
          </ol>
        </Section>
      )}
      {plan.kept.length > 0 && (
        <Section title="Would keep">
          <RemainingList remaining={plan.kept} />
        </Section>
      )}
    </>
  );
}

function Undo({ scope, close }: { scope: UndoScope; close: () => void }): VNode {
  const [{ plan, problem }, setState] = useState<{ plan?: DryRun; problem?: Problem }>({});
  const { id, to, turn, force, stuck, overwrites, stops } = scope;
  const reading = useComparison(id, overwrites ? stuck?.step : undefined);
  useEffect(() => {
    read(withQuery('dry-run', { id, to, turn, force: force && 'true', step: stuck?.step })).then(
      (text) => setState({ plan: JSON.parse(text) as DryRun }),
      (error: unknown) => setState({ problem: problemOf(error) }),
    );
  }, []);
  const body = {
    id,
    to,
    turn,
    force,
    ...stuck,
    seen: plan?.undo.map(({ step }) => step),
    state: reading.comparison?.seen,
  };
  const [action, done] = force
    ? ['Force the undo', 'Forced undo']
    : stops
      ? ['Stop', 'Stopped']
      : ['Undo', 'Undo asked for'];
  return (
    <Form
      action={action}
      danger
      disabled={!plan || reading.busy || (plan.undo.length === 0 && !stuck && !stops)}
      onCancel={close}
      onSubmit={(fields) => sendDecision('undo', { ...body, ...fields }, done, close)}
    >
      {overwrites && (
        <>
          {/* The focus starts here, so that a long dialog does not open scrolled past its warning. */}
          <div tabIndex={-1} autoFocus class="lead">
            <Note tone="bad">
              <strong>This {overwrites === 'maybe' ? 'may overwrite' : 'overwrites'} someone else's change.</strong>
              {body.state && (
                <p>If the state changes again before the undo, nothing is written, and you are asked again.</p>
              )}
              {!body.state && !reading.busy && (
                <p>What is there now could not be read, so you cannot see all that it may overwrite.</p>
              )}
            </Note>
          </div>
          <Compared reading={reading} forcing />
        </>
      )}
      {problem && <Note tone="bad">{problem.message}</Note>}
      {!plan && !problem && <div class="loading" role="status" aria-label="Making a dry run" />}
      {plan && <Plan plan={plan} overwrites={overwrites} />}
      <Field name="reason" label="Reason" />
    </Form>
  );
}

export function undo(scope: UndoScope): void {
  const { id, to, turn, force, stops, overwrites, stuck } = scope;
  const plain =
    to === undefined ? `${stops ? 'Stop' : 'Undo'} ${turn ? `${turn} of ` : ''}${id}` : `Undo ${id} back to ${to}`;
  const title = force && stuck?.step ? `Force the undo of ${stuck.step}: ${id}` : plain;
  void showDialog(title, (close) => <Undo scope={scope} close={close} />, { wide: overwrites !== undefined });
}
