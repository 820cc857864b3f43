// The options that the files and workspace toolkits share.
import { z } from 'zod';
import type { Duration } from '../../../contract/common/duration.js';
import { unchecked } from '../options.js';

export interface RootOptions {
  /** A relative path counts from the working directory. `new URL('./data', import.meta.url)` counts from the config. */
  root: string | URL;
  /** What each tool's name starts with. */
  name?: string;
  timeout?: Duration;
  owner?: string;
  /** The task queue whose workers can reach the root. */
  queue?: string;
}

export const aPath = z.custom<string | URL>(
  (value) => (typeof value === 'string' ? value !== '' : value instanceof URL && value.protocol === 'file:'),
  "expected a directory's path or file URL",
);

export const rootOptions = {
  root: aPath,
  name: z.string().optional(),
  timeout: unchecked,
  owner: unchecked,
  queue: unchecked,
};
