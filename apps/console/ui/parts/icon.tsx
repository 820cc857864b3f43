import type { VNode } from 'preact';

const RING = 'M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0';

const PATHS = {
  inbox: 'M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5',
  alert: 'M12 4l9 16H3zM12 10v4M12 17v.01',
  list: 'M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1',
  pause: `${RING}M10 9v6M14 9v6`,
  check: 'M5 12.5l4.5 4.5L19 7',
  cross: 'M6 6l12 12M18 6L6 18',
  undo: 'M9 4L4 9l5 5M4 9h10.5a5.5 5.5 0 0 1 0 11H10',
  retry: 'M20 4v5h-5M19.5 9A8 8 0 1 0 20 13',
  clock: `${RING}M12 7v5l3 2`,
  person: 'M16 8a4 4 0 1 1-8 0 4 4 0 0 1 8 0M4 21a8 7 0 0 1 16 0',
  lock: 'M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4',
  search: 'M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5L20 20',
  out: 'M14 4h6v6M20 4l-9 9M18 14v6H4V6h6',
  back: 'M15 5l-7 7 7 7',
  flag: 'M5 21V4h13l-3 4.5 3 4.5H5',
  dot: 'M14 12a2 2 0 1 1-4 0 2 2 0 0 1 4 0',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
