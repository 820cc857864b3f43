// A key presses the control that names it in `aria-keyshortcuts`, so it can do only what a click could do now.

export function isShortcut(event: KeyboardEvent): boolean {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return false;
  return !(event.target instanceof Element && event.target.matches('input:not([type=checkbox]), textarea, select'));
}

export function listenForShortcuts(): void {
  addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && event.target instanceof HTMLInputElement) event.target.blur();
    // A key that is held down must not decide twice.
    if (event.repeat || !isShortcut(event)) return;
    const name = /^[A-Z]$/.test(event.key) && event.shiftKey ? `Shift+${event.key}` : event.key;
    const control = [...document.querySelectorAll<HTMLElement>('[aria-keyshortcuts]')].find(
      (each) => each.getAttribute('aria-keyshortcuts') === name && each.checkVisibility({ visibilityProperty: true }),
    );
    if (!control) return;
    event.preventDefault();
    if (control.matches('input[type=search]')) control.focus();
    else control.click();
  });
}

/** Ignores the second half of a double click if the first half put another control under the pointer. */
export function guardDoubleClicks(): void {
  let first: Element | null = null;
  function onClick(event: MouseEvent): void {
    const control = event.target instanceof Element ? event.target.closest('button, a, label') : null;
    // A click that a key or a script makes has no count.
    if (event.detail === 1) first = control;
    if (event.detail < 2 || !control || (control === first && !control.closest('dialog footer'))) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener('click', onClick, true);
}
