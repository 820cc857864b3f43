import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { useAddress } from '../address.js';
import { token } from '../api.js';
import { Icon } from '../parts/icon.js';
import { rememberPlace, tokenIn } from '../sign-in.js';

export function Locked({ onToken }: { onToken: () => void }): VNode {
  useAddress();
  useLayoutEffect(rememberPlace);
  function submit(form: HTMLFormElement): void {
    const typed = (new FormData(form).get('link') as string).trim();
    token.set(tokenIn(typed) ?? typed);
    onToken();
  }
  return (
    <main class="locked">
      <div class="empty">
        <span class="disc plain">
          <Icon name="lock" />
        </span>
        <h2>This console needs its token</h2>
        <p>
          Open the link that <code>takeback console</code> or <code>takeback dev</code> printed, or paste it here. You
          then come to the page that you asked for.
        </p>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            submit(event.currentTarget);
          }}
        >
          <input
            name="link"
            type="password"
            aria-label="Link or token"
            placeholder="Link or token"
            pattern="\s*(\S*token=\S+|[\w\-]+)\s*"
            autoComplete="off"
            required
          />
          <button class="primary">Sign in</button>
        </form>
        {token.get() && <p role="alert">The last token was refused. Each start of the console prints a new one.</p>}
      </div>
    </main>
  );
}
