// A JSON value, laid out for reading. Whatever is folded away says so, and can be opened.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isStored } from '../../../../contract/blobs.js';
import { isObject, type Json } from '../../../../contract/common/json.js';
import { formatBytes } from '../../../../contract/limits.js';
import { clip } from '../../../../contract/common/text.js';
import { Note } from './basics.js';

const [CHARACTERS, ENTRIES, DEPTH] = [2000, 30, 3];

function Text({ text }: { text: string }): VNode {
  const [whole, setWhole] = useState(false);
  if (whole || text.length <= CHARACTERS) return <span class="string">{text}</span>;
  return (
    <>
      <span class="string">{clip(text, CHARACTERS)}</span>
      <button class="link" onClick={() => setWhole(true)}>
        Show all {text.length.toLocaleString()} characters
      </button>
    </>
  );
}

function Entries({ entries, depth }: { entries: [string, Json][]; depth: number }): VNode {
  const [shown, setShown] = useState(ENTRIES);
  return (
    <>
      <dl class="entries">
        {entries.slice(0, shown).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <Part value={value} depth={depth + 1} />
            </dd>
          </div>
        ))}
      </dl>
      {entries.length > shown && (
        <button class="link" onClick={() => setShown(shown + 500)}>
          Show more: {(entries.length - shown).toLocaleString()} are hidden
        </button>
      )}
    </>
  );
}

function Part({ value, depth }: { value: Json; depth: number }): VNode {
  if (typeof value === 'string' && value !== '') return <Text text={value} />;
  const entries = isObject(value) || Array.isArray(value) ? Object.entries(value) : [];
  if (entries.length === 0) return <span class="literal">{JSON.stringify(value)}</span>;
  return depth < DEPTH ? <Entries entries={entries} depth={depth} /> : <Text text={JSON.stringify(value, null, 2)} />;
}

export function Value({ value }: { value: Json }): VNode {
  return (
    <>
      <div class="value">
        <Part value={isStored(value) ? value.preview : value} depth={0} />
      </div>
      {isStored(value) && value.$value !== null && (
        <Note tone="warn">
          This is only an outline of {formatBytes(value.bytes)}. <code>takeback show --whole</code> reads the whole from
          the blob store.
        </Note>
      )}
    </>
  );
}
