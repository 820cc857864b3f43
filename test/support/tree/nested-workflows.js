// Sends a nested saga's signals by hand, from a child workflow.
import * as workflow from '@temporalio/workflow';
import { saga } from 'takeback/workflow';

export { takebackLive, takebackLock, takebackPlan, takebackResume } from 'takeback/workflow';

/** Adds each name, and then ends as `as` says, if it says. Returns its last answer. */
export async function nested(root, name, names, as) {
  const [branch, answers] = [`${root}~~${name}`, new Map()];
  workflow.setHandler(
    workflow.defineSignal(`takeback:answer ${branch}`),
    (answer) => void answers.set(answer.digest, answer),
  );
  async function ask(request) {
    await workflow
      .getExternalWorkflowHandle(root)
      .signal('takeback:ask', { ...request, replyTo: workflow.workflowInfo().workflowId });
    await workflow.condition(() => answers.has(request.digest));
    return answers.get(request.digest);
  }
  const call = (id) =>
    ask({ ask: 'call', branch, tool: 'add', args: { name: id }, callId: id, likeness: id, digest: id });
  await ask({ ask: 'branch', kind: 'saga', name, digest: branch });
  for (const each of names) await call(each);
  if (as) return ask({ ask: 'end', branch, as, digest: `end ${branch}` });
}

export function outer(id, fails) {
  const run = (...args) => workflow.executeChild(nested, { args: [id, ...args] });
  return saga(
    async ({ step }) => {
      await step('add', { name: 'a' });
      const answers = [await run('kept', ['b'], 'complete'), await run('dropped', ['c', 'd'], 'unwind')];
      await run('unfinished', ['e']);
      if (fails) throw workflow.ApplicationFailure.nonRetryable('it failed');
      return answers;
    },
    { id },
  );
}
