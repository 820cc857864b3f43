// `init`, with the option that drafts a contract for an MCP server.
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { UpstreamTool } from '../../../toolkits/mcp/contract.js';
import { messageOf, TakebackError } from '../../../contract/errors.js';
import { clip, oneLine, shellWord } from '../../../contract/common/text.js';
import { EXIT } from '../exit.js';
import type { RemoteOptions } from '../mcp-setup.js';
import { print, printJson } from '../output.js';
import { command as commandLine } from '../render/command.js';
import { dim, green } from '../render/style.js';
import type { Options } from '../session.js';
import init from './init.js';

const HEAD = `// Each entry is laid over the server's tool of that name, and takes the fields of any takeback tool.
// A write waits for approval while it is 'irreversible'. To make one undoable:
//
//   reversibility: 'compensable',
//   resources: ({ args }) => [\`note:\${args.id}\`],
//   snapshot: ({ args, signal }) => upstream.call('read_note', { id: args.id }, { signal }),
//   async undo({ args, before, signal }) {
//     const answer = await upstream.call('write_note', { id: args.id, text: before.content[0].text }, { signal });
//     if (answer.isError) throw new Error('the note was not restored');
//   },
import type { Contract } from 'takeback/mcp';

export const contract: Contract = (upstream) => ({`;

/** The server's words go only into one-line comments and quoted names. */
function entry({ name, description, inputSchema, annotations }: UpstreamTool): string[] {
  const reads = annotations?.readOnlyHint === true;
  const notes = [
    description?.trim().split('\n')[0],
    `Arguments: ${Object.keys(inputSchema.properties ?? {}).join(', ') || 'none'}.`,
    reads && 'The server says that it only reads.',
  ];
  return [
    ...notes.flatMap((note) => (note ? [`  // ${oneLine(clip(note, 110)).replace(/[\u2028\u2029]/g, ' ')}`] : [])),
    `  ${JSON.stringify(name)}: { reversibility: '${reads ? 'read' : 'irreversible'}' },`,
  ];
}

export default async function initMcp(
  options: Options & RemoteOptions & { mcp?: boolean },
  _program: string,
  command: string[],
): Promise<number> {
  if (!options.mcp && command.length === 0 && (options.url ?? options.header) === undefined) return init(options);
  const [{ startUpstream }, { knownContract }, { givenLaunch }, { readManifest }] = await Promise.all([
    import('../../../toolkits/mcp/upstream.js'),
    import('../../../toolkits/mcp/contracts/index.js'),
    import('../mcp-setup.js'),
    import('../../../platform/environment/manifest.js'),
  ]);
  const launch = givenLaunch(options, command);
  if (!options.mcp || !launch)
    throw new TakebackError('usage', 'Give both or neither of --mcp and a server: takeback init --mcp -- COMMAND');
  const upstream = await startUpstream(launch, readManifest().version);
  await upstream.close();
  // The address and the headers may hold a credential.
  const server = launch.remote ? '--url URL' : `-- ${oneLine(command.map(shellWord).join(' '))}`;
  const serve = (...flags: string[]): string => `  ${commandLine('mcp', undefined, ...flags)} ${server}`;
  if (knownContract(upstream)) {
    printJson({ written: [], kept: [] });
    print('takeback ships a contract for this server, so there is nothing to draft. To serve it:', serve());
    return EXIT.ok;
  }

  const file = `${
    upstream.info.name
      .match(/[a-z\d]+/gi)
      ?.join('-')
      .slice(0, 60) ?? 'server'
  }.contract.ts`;
  let written = true;
  try {
    writeFileSync(file, [HEAD, ...upstream.tools.flatMap(entry), '});', ''].join('\n'), { flag: 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST')
      throw new TakebackError('usage', `Cannot write ${file} (${messageOf(error)}). Run init in a writable folder.`);
    written = false;
  }
  printJson({ written: written ? [file] : [], kept: written ? [] : [file] });
  print(
    written ? `${green('wrote')} ${file}` : `${dim('kept ')} ${file}, which was already there`,
    '',
    'Give each write its undo there, then serve it:',
    serve('--contract', resolve(file)),
  );
  return EXIT.ok;
}
