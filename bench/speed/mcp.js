// One write through `takeback mcp`, beside a bare Update with one activity and beside the bare MCP server.
import { launchMcp, mcpPlace, stopEmbedded } from './mcp-host.js';
import { ratioRow, timed, turnAbout } from './measure.js';
import { Rig } from './rig.js';

async function writesTo(name, update, { directory, rounds, sized }) {
  const place = mcpPlace(directory);
  const hosts = [];
  try {
    hosts.push(await launchMcp(name, place, { wrapped: true }));
    hosts.push(await launchMcp(name, mcpPlace(directory), { wrapped: false }));
    const [wrapped, bare] = hosts;
    const what = `A write through \`takeback mcp\` to the ${name} server`;
    const toUpdate = await turnAbout(wrapped.write, update, { rounds, pairs: sized(20) });
    const toServer = await turnAbout(wrapped.write, bare.write, { rounds, pairs: sized(8) });
    return [
      ratioRow(`${what}, against a bare Update`, toUpdate, 'ms', { atMost: 1.5 }),
      ratioRow(`${what}, against the bare server`, toServer, 'ms'),
    ];
  } finally {
    for (const host of hosts) await host.close();
    await stopEmbedded(place);
  }
}

export const mcp = (settings) =>
  Rig.use(settings.directory, async (rig) => {
    const session = await (await rig.textbook()).start('session');
    const update = () => timed(() => session.executeUpdate('call', { args: [{ item: 'item', amount: 1 }] }));
    return [...(await writesTo('filesystem', update, settings)), ...(await writesTo('memory', update, settings))];
  });
