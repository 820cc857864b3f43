import type { Approvers } from './catalog/approvers.js';
import type { BlobStore } from './blobs.js';
import type { Duration } from './common/duration.js';
import type { Identity, Reversibility, Tier } from './ledger/ledger.js';
import type { LiveLimits } from './ledger/live.js';
import type { Notify } from './catalog/notify.js';
import type { Scopes } from './catalog/scopes.js';
import type { Tool } from './tool.js';

/** A call as a rule of the config sees it. */
export interface RuleContext extends Identity {
  tool: string;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- a rule sees the calls of every tool
  args: any;
  reversibility: Reversibility;
  tier: Tier;
  resources: string[];
}

/** A tool's name, several names, or a test of the call. */
export type Rule = string | string[] | ((call: RuleContext) => boolean | Promise<boolean>);

/** An MCP server for `takeback mcp` to wrap. */
export interface McpServerConfig {
  /** The program and its arguments. It speaks MCP over stdio. Give this or `url`. */
  command?: string[];
  /** A remote server's streamable HTTP endpoint. */
  url?: string;
  /** Sent with each request to `url`. */
  headers?: Record<string, string>;
  /** Relative to the project, which is the default. */
  cwd?: string;
  /** Added to takeback's own environment. */
  env?: Record<string, string>;
  /** A `Contract` from 'takeback/mcp'. The default is the one that takeback ships for the server, if any. */
  contract?: (upstream: never) => unknown;
}

export interface Config extends LiveLimits {
  /** The tools that agents may call. */
  tools: Tool[];
  /** Named rules: a call that matches one needs an approval, whatever its tier. */
  gates?: Record<string, Rule>;
  /** Named rules: a tier 2 call that matches one, and no rule in `gates`, runs without approval. */
  waivers?: Record<string, Rule>;
  /** The operators, by name. With any, a decision counts only if one of them has signed it. */
  approvers?: Approvers;
  /** What each agent may call. */
  scopes?: Scopes;
  /** Who is told when a saga needs a person. */
  notify?: Notify;
  /** How long a gate stays open. The default is 24 hours. */
  gateTimeout?: Duration;
  /** How long a call waits for a worker on its queue, or for a locked resource. The default is 5 minutes. */
  queueTimeout?: Duration;
  /** The default for tier 0 and 1 tools. */
  onUnknown?: 'ask' | 'undo';
  /** The default is `TAKEBACK_TASK_QUEUE`, or else `takeback`. */
  taskQueue?: string;
  /** Where large values are kept: a folder, relative to the project, or a store. The default is `.takeback/blobs`. */
  blobs?: string | BlobStore;
  /** `ID:KEY`, with commas between keys, the newest first. The default is `TAKEBACK_ENCRYPTION_KEYS`, or else only the embedded server encrypts. */
  encryptionKeys?: string;
  /** Lets a worker on a configured server start with no encryption key, although a tool declares `secrets`. */
  allowUnencryptedSecrets?: boolean;
  /** MCP servers that `takeback mcp` wraps, by name. The tool `write` of the server `notes` is `notes.write`. */
  mcp?: Record<string, McpServerConfig>;
}

/** The rules that name `tool`. A rule that is a function names none. */
export function namingRules(rules: Record<string, Rule>, tool: string): string[] {
  return Object.entries(rules)
    .filter(([, rule]) => [rule].flat().includes(tool))
    .map(([name]) => name);
}
