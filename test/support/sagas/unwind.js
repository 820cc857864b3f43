import { plan, startProvider } from '../provider.js';

/** A plan whose last step is refused, so that it unwinds. `open` is `serve` or `inMemory`. */
export async function unwindOn(open, contract, script = () => {}, { keys = true } = {}) {
  const provider = await startProvider({ keys });
  provider.fail('add z', 400);
  script(provider);
  const served = await open({ tools: [provider.tool('add'), provider.tool('odd', contract(provider))] });
  const saga = await served.takeback.start(plan('add:a', 'odd:b', 'add:z'));
  return { provider, saga, ledger: await saga.wait(), ...served };
}
