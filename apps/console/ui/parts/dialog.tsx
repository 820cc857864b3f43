// Dialogs. Each is drawn apart from the page, from what it was opened with, so no live update can change its subject.
import { type ComponentChildren, render, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import { LIMITS } from '../../../../contract/limits.js';
import { problemOf } from '../api.js';
import { Note } from './basics.js';

/** Resolves once it is closed. */
export function showDialog(title: string, content: (close: () => void) => VNode): Promise<void> {
  const dialog = document.body.appendChild(document.createElement('dialog'));
  const heading = `dialog-${document.querySelectorAll('dialog').length}`;
  dialog.setAttribute('aria-labelledby', heading);
  render(
    <>
      <h2 id={heading}>{title}</h2>
      {content(() => dialog.close())}
    </>,
    dialog,
  );
  dialog.addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && event.preventDefault());
  // The second half of the double click that opened it.
  dialog.addEventListener('click', (event) => event.detail > 1 && event.preventDefault());
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener('close', () => {
      render(null, dialog);
      dialog.remove();
      resolve();
    }),
  );
}

interface FormProps {
  action: string;
  danger?: boolean;
  disabled?: boolean;
  onSubmit: (fields: Record<string, string | undefined>) => Promise<void> | void;
  onCancel: () => void;
  children: ComponentChildren;
}

/** If sending fails, it says why and keeps what was typed. */
export function Form({ action, danger, disabled, onSubmit, onCancel, children }: FormProps): VNode {
  const [{ busy, failure }, setState] = useState<{ busy?: boolean; failure?: string }>({});
  async function submit(form: HTMLFormElement): Promise<void> {
    const fields = [...new FormData(form)].map(
      ([name, value]) => [name, (value as string).trim() || undefined] as const,
    );
    setState({ busy: true });
    try {
      await onSubmit(Object.fromEntries(fields));
      setState({});
    } catch (error) {
      setState({ failure: problemOf(error).message });
    }
  }
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy && !disabled) void submit(event.currentTarget);
      }}
    >
      {children}
      {failure && (
        <div role="alert">
          <Note tone="bad">{failure}</Note>
        </div>
      )}
      <footer>
        <button type="button" onClick={onCancel}>
          {busy ? 'Close' : 'Cancel'}
        </button>
        <button class={danger ? 'danger' : 'primary'} disabled={disabled} aria-busy={busy}>
          {action}
        </button>
      </footer>
    </form>
  );
}

interface FieldProps {
  name: string;
  label: string;
  required?: boolean;
  initial?: string;
  most?: number;
}

export function Field({ name, label, required, initial, most = LIMITS.textLength }: FieldProps): VNode {
  return (
    <label class="field">
      <span>
        {label} {!required && <small>optional</small>}
      </span>
      <input
        name={name}
        required={required}
        pattern={required ? '.*\\S.*' : undefined}
        maxLength={most}
        defaultValue={initial}
        autoComplete="off"
        autoFocus
      />
    </label>
  );
}
