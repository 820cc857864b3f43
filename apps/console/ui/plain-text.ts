// An agent's text stays text. Preact never reads a string as markup; this covers the characters that hide or reorder it.
import { options } from 'preact';
import { oneLine } from '../../../contract/common/text.js';

/** Zero-width characters and tags. The joiners are left, since some scripts are spelled with them. */
const HIDDEN = /[\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;

/** The scripts that are written from right to left. */
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

function visible(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(/[^\n\t]+/g, oneLine)
    .replace(HIDDEN, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** Spells such characters out in every text node and label, so that no component has to remember to. */
export function keepTextPlain(): void {
  options.vnode = (vnode) => {
    const node = vnode as { props: string | Record<string, unknown> };
    if (typeof node.props === 'string') node.props = visible(node.props);
    else if (typeof vnode.type === 'string') {
      const { children } = node.props;
      // An element that holds such a text alone takes its direction from it.
      if (typeof children === 'string' && RIGHT_TO_LEFT.test(children)) node.props.dir ??= 'auto';
      for (const name of ['title', 'aria-label']) {
        if (typeof node.props[name] === 'string') node.props[name] = visible(node.props[name]);
      }
    }
  };
}
