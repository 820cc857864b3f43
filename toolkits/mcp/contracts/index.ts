// The contracts that ship with takeback, and how each one's server is recognised. A new contract is listed here.
import type { Contract, Upstream } from '../contract.js';
import { dbhub, postgres } from './databases/index.js';
import { excel } from './excel.js';
import { filesystem } from './filesystem/index.js';
import { git } from './git/index.js';
import { memory, MEMORY_WRITES } from './memory/index.js';

const KNOWN = [
  { name: 'secure-filesystem-server', needs: ['list_allowed_directories', 'get_file_info'], contract: filesystem },
  { name: 'memory-server', needs: ['read_graph', ...MEMORY_WRITES], contract: memory },
  { name: '@cyanheads/git-mcp-server', needs: ['git_tag'], contract: git },
  { name: 'excel-mcp-server', needs: ['excel_describe_sheets'], contract: excel },
  { name: 'DBHub MCP Server', needs: [], contract: dbhub },
  { name: 'example-servers/postgres', needs: ['query'], contract: postgres },
];

/** A server is known by its name, and by the tools that the contract's own hooks call. */
export function knownContract({ info, tools }: Upstream): Contract | undefined {
  const offered = new Set(tools.map(({ name }) => name));
  return KNOWN.find(({ name, needs }) => name === info.name && needs.every((tool) => offered.has(tool)))?.contract;
}
