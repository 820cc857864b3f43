// The decisions that concern one saga, tool or agent. Each asks first, in a dialog.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Remaining, Repair, Stuck } from '../../../../contract/ledger/ledger.js';
import { LIMITS } from '../../../../contract/limits.js';
import type { DryRun, Problem } from '../../views.js';
import { post, problemOf, read, withQuery } from '../api.js';
import { repairName, sentence } from '../words.js';
import { Badge, Note, Section } from './basics.js';
import { decideEach } from './bulk.js';
import { Field, Form, showDialog } from './dialog.js';
import { sender } from './who.js';

interface Request {
  title: string;
  action: string;
  danger?: boolean;
  path: string;
  body: object;
  content: ComponentChildren;
}

async function send(path: string, body: object, close: () => void): Promise<void> {
  const who = await sender();
  if (!who) return;
  await post(path, { ...body, ...who });
  close();
}

function ask({ title, action, danger, path, body, content }: Request): void {
  void showDialog(title, (close) => (
    <Form
      action={action}
      danger={danger}
      onCancel={close}
      onSubmit={(fields) => send(path, { ...body, ...fields }, close)}
    >
      {content}
    </Form>
  ));
}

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
  force?: true;
  stuck?: Pick<Stuck, 'step' | 'since'>;
}

function Undo({ scope, close }: { scope: UndoScope; close: () => void }): VNode {
  const [{ plan, problem }, setState] = useState<{ plan?: DryRun; problem?: Problem }>({});
  const { id, to, force, stuck } = scope;
  useEffect(() => {
    read(withQuery('dry-run', { id, to, force: force && 'true' })).then(
      (text) => setState({ plan: JSON.parse(text) as DryRun }),
      (error: unknown) => setState({ problem: problemOf(error) }),
    );
  }, []);
  const seen = plan?.undo.map(({ step }) => step);
  return (
    <Form
      action={force ? 'Force the undo' : 'Undo'}
      danger
      disabled={!plan}
      onCancel={close}
      onSubmit={({ reason }) => send('undo', { id, to, force, ...stuck, seen, reason }, close)}
    >
      {problem && <Note tone="bad">{problem.message}</Note>}
      {!plan && !problem && <div class="loading" role="status" aria-label="Making a dry run" />}
      {plan && (
        <Note tone="info" icon="undo">
          <strong>Dry run: nothing has changed yet.</strong>
          <p>{plan.message}</p>
        </Note>
      )}
      {plan && plan.undo.length > 0 && (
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
      {plan && plan.kept.length > 0 && (
        <Section title="Would keep">
          <RemainingList remaining={plan.kept} />
        </Section>
      )}
      <Field name="reason" label="Reason" />
    </Form>
  );
}

export function undo(scope: UndoScope): void {
  const title = scope.to === undefined ? `Undo ${scope.id}` : `Undo ${scope.id} back to ${scope.to}`;
  void showDialog(title, (close) => <Undo scope={scope} close={close} />);
}

export function repair(id: string, { step, since, cause, discrepancy }: Stuck, way: Repair): void {
  const title = `${repairName(way)}: ${id}`;
  const meaning = <p>{sentence(way.meaning)}.</p>;
  if (way.action === 'undo') return undo({ id, force: way.force, stuck: { step, since } });
  if (way.action === 'retry')
    return void decideEach({
      verb: 'retry',
      title,
      intro: meaning,
      items: [{ target: { id, step, cause }, text: discrepancy }],
    });
  const content = (
    <>
      <Note tone="plain">{discrepancy}</Note>
      {meaning}
      <Field name="reason" label="How do you know?" required />
      {way.takesResult && <Field name="result" label="The call's result, as JSON" most={LIMITS.valueBytes} />}
    </>
  );
  ask({ title, action: 'Resolve', path: 'resolve', body: { id, step, since, as: way.as }, content });
}

const withReason = (text: string): VNode => (
  <>
    <p>{text}</p>
    <Field name="reason" label="Reason" />
  </>
);

export function pause(id: string): void {
  const content = withReason(
    'A call under way is settled. No other starts until the saga is resumed, and undos go on.',
  );
  ask({ title: `Pause ${id}`, action: 'Pause', path: 'pause', body: { id }, content });
}

export function resume(id: string): void {
  const content = withReason('The saga carries on from where it was paused.');
  ask({ title: `Resume ${id}`, action: 'Resume', path: 'resume', body: { id }, content });
}

export type SwitchKind = 'tool' | 'agent';

export function disable(kind: SwitchKind): void {
  const content = (
    <>
      <p>No worker will send another call {kind === 'tool' ? 'to this tool' : 'for this agent'}. Undos still run.</p>
      <Field name="name" label={`The ${kind}'s name`} required most={LIMITS.nameLength} />
      <Field name="reason" label="Reason" />
    </>
  );
  const title = kind === 'tool' ? 'Disable a tool' : 'Disable an agent';
  ask({ title, action: 'Disable', danger: true, path: 'disable', body: { kind }, content });
}

export function enable(kind: SwitchKind, name: string): void {
  const content = withReason('Workers will send its calls again.');
  ask({ title: `Enable ${name}`, action: 'Enable', path: 'enable', body: { kind, name }, content });
}
