import { held, plan, startProvider } from '../provider.js';

/** Tools and plans for parallel groups. `open` is `serve` or `inMemory`. */
export async function setUpGroups(open, config) {
  const provider = await startProvider();
  const resources = ({ args }) => [`item:${args.name[0]}`];
  const tools = [
    provider.tool('add', { resources, guards: { named: ({ args }) => args.name === 'bad' && 'a bad name' } }),
    provider.tool('blind', { resources, idempotency: 'none' }),
    provider.tool('send', { resources, reversibility: 'irreversible' }),
  ];
  const served = await open({ tools, ...config });
  const start = (...steps) =>
    served.takeback.start(
      steps.map((step) => (Array.isArray(step) ? { parallel: plan(...step).steps } : plan(step).steps[0])),
    );
  const hold = (name, then) => {
    const fault = held(then);
    provider.fail(`add ${name}`, fault);
    return fault;
  };
  return { provider, start, hold, ...served };
}
