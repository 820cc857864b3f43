// A config that remembers its tools' types, and whose rules are checked against them.
import type { z } from 'zod';
import type { Grant } from '../catalog/scopes.js';
import type { Config, McpServerConfig, RuleContext } from '../config.js';
import type { Tool, TypedTool } from '../tool.js';
import type { IsOpen } from './calls.js';

/** What `defineConfig` returns. It fits wherever a `Config` does. */
export interface TypedConfig<T extends Tool, Server extends string = never> extends Config {
  tools: T[];
  mcp?: Record<Server, McpServerConfig>;
}

/** The union of a config's tools. */
export type ToolsOf<C extends Config> = C['tools'][number];

/** A config's own tools and those of its MCP servers. With neither, they come from elsewhere and may have any name. */
export type AllTools<T extends Tool, Server extends string> = [T | Server] extends [never]
  ? Tool
  : T | (Server extends unknown ? TypedTool<`${Server}.${string}`, undefined, unknown> : never);

// Not `any` itself, which would swallow the other tools' arguments in a union.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type AnyFields = Record<string, any>;

type Parsed<T> = T extends { input: infer Input extends z.ZodType }
  ? unknown extends z.output<Input>
    ? AnyFields
    : z.output<Input>
  : AnyFields;

interface RuleCall<Name extends string, Args> extends RuleContext {
  tool: Name;
  args: Args;
}

/** One member for each tool, so that a test of `tool` narrows `args`. */
type CallOf<T extends Tool> = T extends unknown
  ? RuleCall<T['name'], IsOpen<T['name']> extends true ? AnyFields : Parsed<T>>
  : never;

/** A tool's name in a rule. `Named` is what the rules name, and counts only if it is not known until run time. */
type RuleName<T extends Tool, Named extends string> = T['name'] | (IsOpen<Named> extends true ? Named : never);

type RuleTest<T extends Tool> = (call: CallOf<T>) => boolean | Promise<boolean>;

type Rules<T extends Tool, Named extends string> = Record<
  string,
  RuleName<T, Named> | RuleName<T, Named>[] | RuleTest<T>
>;

interface CheckedGrant<T extends Tool, Named extends string> extends Omit<Grant, 'tools'> {
  /** Tools' names. `*` stands for any run of characters. */
  tools: (RuleName<T, Named> | `${string}*${string}`)[];
}

/** A `Config` as it is written. The compiler infers its tools, the names in its rules, and its MCP servers' names. */
export interface CheckedConfig<T extends Tool, Named extends string, Server extends string> extends Omit<
  Config,
  'tools' | 'gates' | 'waivers' | 'scopes' | 'mcp'
> {
  /** The tools that agents may call. */
  tools: T[];
  /** Named rules: a call that matches one needs an approval, whatever its tier. */
  gates?: Rules<AllTools<T, Server>, Named>;
  /** Named rules: a tier 2 call that matches one, and no rule in `gates`, runs without approval. */
  waivers?: Rules<AllTools<T, Server>, Named>;
  /** What each agent may call. */
  scopes?: Record<string, CheckedGrant<AllTools<T, Server>, Named> | CheckedGrant<AllTools<T, Server>, Named>[]>;
  /** MCP servers that `takeback mcp` wraps, by name. */
  mcp?: Record<Server, McpServerConfig>;
}

/** Declares a config. Write `tools` above the rules, so that the types flow down. */
export function defineConfig<T extends Tool, Named extends string = never, Server extends string = never>(
  config: CheckedConfig<T, Named, Server>,
): TypedConfig<AllTools<T, Server>, Server>;
export function defineConfig(config: object): object {
  return config;
}
