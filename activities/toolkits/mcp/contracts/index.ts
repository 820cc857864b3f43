// The contracts that ship with takeback, and the servers that they are true of.
import type { Contract, Upstream } from '../contract.js';
import { filesystem } from './filesystem.js';
import { memory, MEMORY_WRITES } from './memory.js';

const KNOWN = [
  { name: 'secure-filesystem-server', needs: ['list_allowed_directories', 'get_file_info'], contract: filesystem },
  { name: 'memory-server', needs: ['read_graph', ...MEMORY_WRITES], contract: memory },
];

/** A server is known by its name, and by the tools that the contract's own hooks call. */
export function knownContract({ info, tools }: Upstream): Contract | undefined {
  const offered = new Set(tools.map(({ name }) => name));
  return KNOWN.find(({ name, needs }) => name === info.name && needs.every((tool) => offered.has(tool)))?.contract;
}
