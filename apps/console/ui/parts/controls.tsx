import type { ComponentChildren, VNode } from 'preact';
import { Icon } from './icon.js';

interface Bound {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export function Search({ label, value, onChange }: Bound): VNode {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </label>
  );
}

export function Select({ label, value, onChange, options }: Bound & { options: [string, string][] }): VNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Offers each of `among`, and what is chosen even when no row has it any more. */
export function Filter({ among, all, ...bound }: Bound & { all: string; among: (string | undefined)[] }): VNode {
  const names = [...new Set([...among, bound.value])].filter((name): name is string => Boolean(name)).sort();
  return <Select {...bound} options={[['', all], ...names.map((name): [string, string] => [name, name])]} />;
}

export function matches(search: string, fields: (string | undefined)[]): boolean {
  const text = fields.join(' ').toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

export function PageHead({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <header class="page-head">
      <h1>{title}</h1>
      <p>{children}</p>
    </header>
  );
}

export function TidyButton({ count, onClick }: { count: number; onClick: () => void }): VNode | null {
  if (count === 0) return null;
  return (
    <button class="link" aria-keyshortcuts="c" onClick={onClick}>
      Clear {count} closed
    </button>
  );
}

export function BackButton({ onClick }: { onClick: () => void }): VNode {
  return (
    <button class="back" aria-keyshortcuts="Escape" onClick={onClick}>
      <Icon name="back" /> Back to the list
    </button>
  );
}
