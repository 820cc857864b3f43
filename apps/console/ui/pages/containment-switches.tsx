// The dialogs that disable and enable a tool or an agent.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { switchId } from '../../../../contract/protocol/switches.js';
import type { KnownNames } from '../../containment-views.js';
import { post, read, withQuery } from '../api.js';
import { Note } from '../parts/basics.js';
import { Field, Form, showDialog } from '../parts/dialog.js';
import { NameInput, useNames } from '../parts/name-input.js';
import { type Report, report } from '../parts/reports.js';
import { sender } from '../parts/who.js';

export type SwitchKind = 'tool' | 'agent';

export function isUnused(kind: SwitchKind, name: string, { agents, tools }: KnownNames): boolean {
  if (kind === 'agent') return !agents.includes(name);
  return !tools.some((tool) => switchId({ tool }) === switchId({ tool: name }));
}

function outcome(kind: SwitchKind, name: string, known: boolean | undefined): Report {
  const title = `Disabled the ${kind} ${name}`;
  if (known) return { tone: 'good', title, text: 'No worker starts any of its calls. Undos go on.' };
  if (known === undefined) return { tone: 'warn', title, text: 'The name could not be checked. Check its spelling.' };
  const text = `No saga has used the ${kind} ${name}. It is disabled in case one does. Check its spelling.`;
  return { tone: 'warn', title: 'Nothing was stopped', text };
}

function Disable(props: { kind: SwitchKind; initial: string; who: object; close: () => void }): VNode {
  const { kind, who, close } = props;
  const names = useNames();
  const [name, setName] = useState(props.initial);
  const [doubt, setDoubt] = useState<{ name: string; similar: string; sure?: boolean }>();
  const doubted = doubt?.name === name ? doubt : undefined;
  async function submit({ reason }: Record<string, string | undefined>): Promise<void> {
    const check = await read(withQuery('check-name', { kind, name }));
    const { known, similar } = JSON.parse(check) as { known?: boolean; similar?: string };
    if (similar !== undefined && !doubted?.sure) {
      // With the dialog closed, nothing else would say so.
      if (!document.querySelector('dialog[open]'))
        report({ tone: 'bad', title: 'Nothing was disabled', text: `No saga has ${name}. Did you mean ${similar}?` });
      return setDoubt({ name, similar });
    }
    await post('disable', { ...who, kind, name, reason, force: true });
    report(outcome(kind, name, known));
    close();
  }
  return (
    <Form action="Disable" danger disabled={doubted && !doubted.sure} onSubmit={submit} onCancel={close}>
      <p>
        No worker will send another call {kind === 'tool' ? 'to this tool' : 'for this agent'}. A running plan fails at
        its next such call, and undoes its earlier steps. Undos still run.
      </p>
      <label class="field">
        <span>The {kind}'s name</span>
        <NameInput
          label={`The ${kind}'s name`}
          among={names?.[`${kind}s`]}
          value={name}
          onChange={setName}
          required
          autoFocus
        />
      </label>
      {doubted && (
        <div role="alert">
          <Note tone="warn">
            <strong>Nothing was disabled.</strong> No saga has used the {kind} <code>{name}</code>. Did you mean{' '}
            <code>{doubted.similar}</code>?
            <div class="choices">
              <button type="button" onClick={() => setName(doubted.similar)}>
                Use that name
              </button>
              <label>
                <input
                  type="checkbox"
                  checked={doubted.sure}
                  onChange={(event) => setDoubt({ ...doubted, sure: event.currentTarget.checked })}
                />
                I mean the name that I typed
              </label>
            </div>
          </Note>
        </div>
      )}
      <Field name="reason" label="Reason" />
    </Form>
  );
}

export async function askAs(title: string, content: (who: object, close: () => void) => VNode): Promise<void> {
  const who = await sender();
  if (who) await showDialog(title, (close) => content(who, close));
}

export function disable(kind: SwitchKind, initial = ''): void {
  const title = kind === 'tool' ? 'Disable a tool' : 'Disable an agent';
  void askAs(title, (who, close) => <Disable kind={kind} initial={initial} who={who} close={close} />);
}

export function enable(kind: SwitchKind, name: string): void {
  void askAs(`Enable ${name}`, (who, close) => (
    <Form
      action="Enable"
      onCancel={close}
      onSubmit={async ({ reason }) => {
        await post('enable', { ...who, kind, name, reason });
        report({ tone: 'good', title: `Enabled the ${kind} ${name}` });
        close();
      }}
    >
      <p>Workers will send its calls again. A call that was stopped is not sent again.</p>
      <Field name="reason" label="Reason" />
    </Form>
  ));
}
