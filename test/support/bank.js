// A provider that answers later. `settle` carries out the oldest open job, and gives the token to complete it with.
import { deferred, defineTool, z } from 'takeback';

export function openBank() {
  const [paid, notes, jobs, sent] = [[], [], [], []];
  const submit = (line, token, effect) => {
    sent.push(line);
    jobs.push({ token, effect });
    return deferred({ within: '2h' });
  };
  const remove = (list, name) => void list.splice(list.indexOf(name), 1);
  const common = {
    input: z.object({ name: z.string() }),
    reversibility: 'compensable',
    idempotency: 'key',
    resources: ({ args }) => [`account:${args.name}`],
  };
  const pay = {
    ...common,
    name: 'pay',
    describe: ({ args }) => `Pay ${args.name}`,
    run: ({ args, completionToken }) => submit(`pay ${args.name}`, completionToken, () => paid.push(args.name)),
    undo: ({ args, completionToken }) => submit(`recall ${args.name}`, completionToken, () => remove(paid, args.name)),
  };
  const note = {
    ...common,
    name: 'note',
    describe: ({ args }) => `Note ${args.name}`,
    run: ({ args }) => void notes.push(args.name),
    undo: ({ args }) => remove(notes, args.name),
  };
  function settle() {
    const { token, effect } = jobs.shift();
    effect();
    return token;
  }
  const config = { tools: [defineTool(pay), defineTool(note)] };
  return { config, paid, notes, jobs, sent, settle, refuse: () => jobs.shift().token };
}
