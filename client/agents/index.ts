export { type AgentTool, INSTRUCTIONS as instructions } from './definitions.js';
export type { Writing } from './arguments.js';
export type { CallIds } from './call-ids.js';
export type { AgentResult, AgentStatus } from './results.js';
export { type AgentOptions, type AgentSession, agentSession, type Confirm } from './session.js';
