// A box for the name of an agent or a tool. It suggests the names of recent sagas, and takes any other too.
import type { VNode } from 'preact';
import { LIMITS } from '../../../../contract/limits.js';
import type { KnownNames } from '../../containment-views.js';
import { useLive } from '../use-live.js';

export function useNames(): KnownNames | undefined {
  return useLive<KnownNames>('names', 30_000).data;
}

interface NameInputProps {
  label: string;
  among: string[] | undefined;
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  required?: boolean;
  autoFocus?: boolean;
}

export function NameInput({ label, among = [], onChange, ...input }: NameInputProps): VNode {
  const list = `names-${label.replace(/\W/g, '-')}`;
  return (
    <>
      <input
        {...input}
        aria-label={label}
        list={list}
        dir="auto"
        maxLength={LIMITS.nameLength}
        autoComplete="off"
        // A phone would turn "rogue-bot" into "Rogue-bot".
        autoCapitalize="off"
        spellcheck={false}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <datalist id={list}>
        {among.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}
