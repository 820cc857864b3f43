// A process that takeback starts for an agent is marked in its environment, which its own children inherit.
import { TakebackError } from '../../contract/errors.js';

const MARK = 'TAKEBACK_AGENT_PROCESS';

/** Each of these would let an agent approve its own calls. */
const FOR_PEOPLE = ['TAKEBACK_CREDENTIAL', 'TAKEBACK_CONSOLE_TOKEN', 'TAKEBACK_API_SECRET', 'TAKEBACK_MCP_TOKEN'];

/** The environment for such a process: with the mark, and without the means to decide as someone else. */
export function agentEnvironment<Env extends NodeJS.ProcessEnv>(env: Env | undefined): Env {
  const rest = Object.entries(env ?? {}).filter(([name]) => !FOR_PEOPLE.includes(name));
  return { ...Object.fromEntries(rest), [MARK]: '1' } as NodeJS.ProcessEnv as Env;
}

export const isAgentProcess = (): boolean => Boolean(process.env[MARK]);

export function notForAgents(action: string): TakebackError {
  return new TakebackError(
    'refused',
    `Only a person may ${action}, and takeback started this process for an agent. Ask a person to do it. Nothing was changed.`,
  );
}
