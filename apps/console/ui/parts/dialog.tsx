// Dialogs. Each is drawn apart from the page, from what it was opened with, so no live update can change its subject.
import { type ComponentChildren, render, type VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { LIMITS } from '../../../../contract/limits.js';
import { navigation } from '../address.js';
import { problemOf } from '../api.js';
import { Note } from './basics.js';
import { report } from './reports.js';

/** Gives the focus to the list or the page, if the control that had it has gone. */
function refocus(): void {
  if (document.activeElement !== document.body) return;
  for (const selector of ['main', '.rows .row-main', '.row[aria-current=true] .row-main', '.detail .back']) {
    document.querySelector<HTMLElement>(selector)?.focus({ preventScroll: true });
  }
}

/** Resolves once it is closed. It closes by itself when the person leaves the place that it was opened from. */
export function showDialog(title: string, content: (close: () => void) => VNode, { wide = false } = {}): Promise<void> {
  const dialog = document.body.appendChild(document.createElement('dialog'));
  const heading = `dialog-${document.querySelectorAll('dialog').length}`;
  dialog.setAttribute('aria-labelledby', heading);
  dialog.classList.toggle('wide', wide);
  render(
    <>
      <h2 id={heading}>{title}</h2>
      {content(() => dialog.close())}
    </>,
    dialog,
  );
  dialog.addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && event.preventDefault());
  const leave = (): void => dialog.close();
  navigation.addEventListener('arrive', leave);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener('close', () => {
      navigation.removeEventListener('arrive', leave);
      render(null, dialog);
      dialog.remove();
      resolve();
      // By then the page has been drawn without what was decided.
      requestAnimationFrame(refocus);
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

/** If sending fails, it says why and keeps what was typed. If it was closed meanwhile, the failure is reported. */
export function Form({ action, danger, disabled, onSubmit, onCancel, children }: FormProps): VNode {
  const [{ busy, failure }, setState] = useState<{ busy?: boolean; failure?: string }>({});
  const alert = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => alert.current?.scrollIntoView({ block: 'nearest' }), [failure]);
  async function submit(form: HTMLFormElement): Promise<void> {
    const title = form.closest('dialog')?.querySelector('h2')?.textContent ?? action;
    const fields = [...new FormData(form)].map(
      ([name, value]) => [name, (value as string).trim() || undefined] as const,
    );
    setState({ busy: true });
    try {
      await onSubmit(Object.fromEntries(fields));
      setState({});
    } catch (error) {
      const { message } = problemOf(error);
      if (form.isConnected) setState({ failure: message });
      else report({ tone: 'bad', title: `Failed: ${title}`, text: message });
    }
  }
  return (
    <form
      onInput={() => failure && setState({})}
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy && !disabled) void submit(event.currentTarget);
      }}
    >
      {children}
      {failure && (
        <div role="alert" ref={alert}>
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
  /** The first field that has it takes the focus. */
  focus?: boolean;
}

export function Field({ name, label, required, initial, most = LIMITS.textLength, focus = true }: FieldProps): VNode {
  return (
    <label class="field">
      <span>
        {label} {!required && <small>optional</small>}
      </span>
      <input
        name={name}
        dir="auto"
        required={required}
        pattern={required ? '.*\\S.*' : undefined}
        maxLength={most}
        defaultValue={initial}
        autoComplete="off"
        autoFocus={focus}
      />
    </label>
  );
}
