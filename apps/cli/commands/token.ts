import { mintToken } from '../../api/token.js';
import type { JsonObject } from '../../../contract/common/json.js';
import { EXIT } from '../exit.js';
import { contextFlag } from '../input.js';
import { print, printJson } from '../output.js';
import { type Options, projectDirectory } from '../session.js';

interface TokenOptions extends Options {
  agent: string;
  user?: string;
  context?: string;
  saga?: string;
  expiresIn?: string;
  confirm?: boolean;
}

export default async function token(options: TokenOptions): Promise<number> {
  const { agent, user, saga, expiresIn } = options;
  const context = contextFlag(options) as JsonObject | undefined;
  const minted = await mintToken(
    { agent, user, context, saga, expiresIn, purpose: options.confirm ? 'confirm' : 'agent' },
    process.env.TAKEBACK_API_SECRET ? {} : { directory: projectDirectory(options) },
  );
  print(minted);
  printJson({ token: minted });
  return EXIT.ok;
}
