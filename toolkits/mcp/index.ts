export { checkpointed, type CheckpointOptions } from './checkpoint/index.js';
export type { CallToolResult, Contract, Upstream } from './contract.js';
export { UpstreamError } from './errors.js';
