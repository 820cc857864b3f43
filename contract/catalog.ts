import type { Config, Rule } from './config.js';
import type { Terms } from './ledger.js';
import type { ToolSchema } from './plan/schema.js';
import type { Tool } from './tool.js';

export interface CatalogEntry {
  tool: Tool;
  terms: Terms;
  input: ToolSchema;
  output: ToolSchema | undefined;
}

/** A config that has been checked, with its defaults filled in and its durations in milliseconds. */
export interface Catalog {
  tools: ReadonlyMap<string, CatalogEntry>;
  gates: Record<string, Rule>;
  waivers: Record<string, Rule>;
  gateTimeout: number;
  queueTimeout: number;
  taskQueue: string;
}

/** Checks a config. Throws `invalid-config` with every fault at once. */
export declare function buildCatalog(config: Config): Catalog;
