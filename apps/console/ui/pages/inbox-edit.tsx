// Edit, then approve. The page never has a secret: a field that is sent back as it was shown keeps its value.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type Json, sameJson } from '../../../../contract/common/json.js';
import type { Gate } from '../../../../contract/ledger/ledger.js';
import { REDACTED } from '../../../../contract/secrets/scrub.js';
import type { GateItem } from '../../views.js';
import { post } from '../api.js';
import { asJson, type Draft, draftOf as newDraft, readDraft, textOf } from '../arguments-draft.js';
import { reportBatch } from '../batch-words.js';
import { follow, newBatch, TAKEN } from '../batch.js';
import { Note, Section } from '../parts/basics.js';
import { Field, Form, showDialog } from '../parts/dialog.js';
import { Diff } from '../parts/diff.js';
import { Holds } from '../parts/gate.js';
import { sender } from '../parts/who.js';
import { draftOf, gateKey, itemOf, track } from './inbox-decide.js';

type Edited = Gate & GateItem;

/** By `gateKey`, so that a dialog closed by mistake loses nothing. It may hold a secret, so it is never stored. */
const drafts = new Map<string, Draft>();

interface ArgumentProps {
  name: string;
  value: Json;
  typed?: string;
  /** With nothing, the field goes back to its value. */
  onType: (text: string | undefined) => void;
}

function Argument({ name, value, typed, onType }: ArgumentProps): VNode {
  const secret = value === REDACTED;
  const text = typed ?? textOf(value);
  return (
    <label class="field">
      <span>
        <span>{name}</span> {secret && <small>secret</small>}
      </span>
      {secret ? (
        <input
          type="password"
          autoComplete="new-password"
          placeholder="Leave empty to keep its value"
          value={typed ?? ''}
          onInput={(event) => onType(event.currentTarget.value || undefined)}
        />
      ) : (
        <textarea
          class={typeof value === 'string' ? undefined : 'json'}
          dir={typeof value === 'string' ? 'auto' : 'ltr'}
          rows={Math.min(text.split('\n').length, 12)}
          spellcheck={false}
          value={text}
          onInput={(event) => onType(event.currentTarget.value)}
        />
      )}
    </label>
  );
}

function Arguments({ draft, onChange }: { draft: Draft; onChange: (draft: Draft) => void }): VNode {
  if ('json' in draft) {
    const onInput = (event: { currentTarget: HTMLTextAreaElement }): void =>
      onChange({ json: event.currentTarget.value });
    return (
      <textarea
        class="json"
        aria-label="Arguments as JSON"
        rows={12}
        spellcheck={false}
        value={draft.json}
        onInput={onInput}
      />
    );
  }
  const typed = new Map(draft.typed);
  function type(name: string, text: string | undefined): void {
    if (text === undefined) typed.delete(name);
    else typed.set(name, text);
    onChange({ ...draft, typed: [...typed] });
  }
  return (
    <div class="fields">
      {Object.entries(draft.base).map(([name, value]) => (
        <Argument key={name} name={name} value={value} typed={typed.get(name)} onType={(text) => type(name, text)} />
      ))}
    </div>
  );
}

/** A secret that was typed anew is shown as changed, and no more. */
function masked(shown: Json, args: Json): Json {
  if (shown === REDACTED) return args === REDACTED ? args : '[a new secret]';
  if (typeof shown !== 'object' || typeof args !== 'object' || !shown || !args) return args;
  const before = new Map(Object.entries(shown));
  const entries = Object.entries(args).map(([name, value]) => [name, masked(before.get(name) ?? null, value)] as const);
  return Array.isArray(args) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

function Editor({ gate, close }: { gate: Edited; close: () => void }): VNode {
  const key = gateKey(gate);
  const [draft, setDraft] = useState(drafts.get(key) ?? newDraft(gate.args));
  const { args, fault } = readDraft(draft);
  const changed = args !== undefined && !sameJson(args, gate.args);
  // The other view would show it in clear.
  const showsSecret = args !== undefined && 'base' in draft && !sameJson(masked(gate.args, args), args);
  function change(next: Draft): void {
    drafts.set(key, next);
    setDraft(next);
  }
  async function approve({ reason }: { reason?: string }): Promise<void> {
    const who = await sender();
    if (!who) return;
    await post('approve-edited', { id: gate.id, gate: gate.code, args, reason, ...who });
    drafts.delete(key);
    // The gate's summary is of the call as it was, so it would not be true of what runs.
    const batch = newBatch('approve', [{ ...itemOf(gate), text: `${gate.tool}, with your changes` }]);
    batch.results.set(key, TAKEN);
    track(batch, [gate], { edited: true });
    reportBatch(batch);
    void follow(batch);
    close();
  }
  return (
    <Form action="Approve with changes" disabled={!changed} onSubmit={approve} onCancel={close}>
      <p class="muted">{gate.summary}</p>
      <Holds gate={gate} />
      <div class="editor">
        <Section title="Arguments">
          <Arguments draft={draft} onChange={change} />
          <p class="chips">
            <button
              type="button"
              class="link"
              disabled={args === undefined || showsSecret}
              onClick={() => args !== undefined && change('json' in draft ? newDraft(args) : { json: asJson(args) })}
            >
              {'json' in draft ? 'Edit as fields' : 'Edit as JSON'}
            </button>
            <button type="button" class="link" onClick={() => change(newDraft(gate.args))}>
              Start again
            </button>
          </p>
        </Section>
        <Section title="What changes">
          {fault !== undefined && <Note tone="warn">{fault}</Note>}
          {changed && <Diff from={gate.args} to={masked(gate.args, args)} names={['asked for', 'will run']} />}
          {!changed && fault === undefined && <p class="muted">Nothing yet.</p>}
        </Section>
      </div>
      <Note tone={gate.tier === 3 ? 'warn' : 'plain'} icon="flag">
        The new arguments go through the tool's schema, scopes, guards and policy. If they pass and need no more
        approval, the call is made{gate.tier >= 2 && ', and cannot be undone'}.
        {gate.approvals.length > 0 && ` The approval of ${gate.approvals.join(' and ')} will no longer count.`}
      </Note>
      <Field name="reason" label="Reason" initial={draftOf(key)} focus={false} />
    </Form>
  );
}

export function editGate(gate: Edited): void {
  void showDialog(`Edit, then approve: ${gate.tool}`, (close) => <Editor gate={gate} close={close} />, { wide: true });
}
