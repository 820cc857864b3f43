// A process that takeback starts for an agent is marked in its environment, which its own children inherit.
import { TakebackError } from './errors.js';

const MARK = 'TAKEBACK_AGENT_PROCESS';

/** The environment for such a process: with the mark, and without the path of an approver's credential. */
export function agentEnvironment<Env extends NodeJS.ProcessEnv>(env: Env | undefined): Env {
  const { TAKEBACK_CREDENTIAL: _credential, ...rest }: NodeJS.ProcessEnv = env ?? {};
  return { ...rest, [MARK]: '1' } as NodeJS.ProcessEnv as Env;
}

export const isAgentProcess = (): boolean => Boolean(process.env[MARK]);

export function notForAgents(action: string): TakebackError {
  return new TakebackError(
    'refused',
    `Only a person may ${action}, and takeback started this process for an agent. Ask a person to do it. Nothing was changed.`,
  );
}
