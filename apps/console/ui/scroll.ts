// Back and reload return to where the page's `.scroll` element was. The browser does that only for the whole document.
import { entry, navigation } from './address.js';
import { tabMemory } from './tab-memory.js';

const MOST_ENTRIES = 100;

const offsets = tabMemory<[entry: string, top: number][]>('scroll', []);
const scroller = (): Element | null => document.querySelector('main .scroll');

export function keepScroll(): void {
  /** The offset to return to, until the rows have come or the person scrolls. */
  let wanted: number | undefined;

  function save(): void {
    if (wanted !== undefined) return;
    const { key } = entry();
    const others = offsets.get().filter(([each]) => each !== key);
    offsets.set([...others.slice(-MOST_ENTRIES), [key, scroller()?.scrollTop ?? 0]]);
  }
  function restore(): void {
    const element = scroller();
    if (wanted === undefined || !element) return;
    element.scrollTop = wanted;
    if (Math.abs(element.scrollTop - wanted) < 1) wanted = undefined;
  }
  function arrive(): void {
    wanted = new Map(offsets.get()).get(entry().key) ?? 0;
    // By then the new page has been drawn.
    requestAnimationFrame(restore);
  }

  addEventListener('scroll', (event) => event.target === scroller() && save(), true);
  for (const type of ['wheel', 'pointerdown', 'keydown'])
    addEventListener(type, () => (wanted = undefined), { passive: true, capture: true });
  navigation.addEventListener('push', save);
  navigation.addEventListener('arrive', arrive);
  new MutationObserver(restore).observe(document.body, { childList: true, subtree: true });
  arrive();
}
