// Workflows that follow a script. Each entry is a step such as 'add:a', a word, or an object that holds another script.
import {
  ApplicationFailure,
  condition,
  continueAsNew,
  defineSignal,
  setHandler,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import { saga } from 'takeback/workflow';

export { takebackLive, takebackLock, takebackPlan, takebackResume } from 'takeback/workflow';

let goes = 0;
const inBackground = [];

async function follow(entries, scope) {
  for (const entry of entries) {
    if (entry === 'throw') throw ApplicationFailure.nonRetryable('on purpose');
    else if (entry === 'wait') await condition(() => goes > 0).then(() => goes--);
    else if (entry === 'join') await Promise.all(inBackground);
    else if (typeof entry === 'string') await scope.step(entry.split(':')[0], { name: entry.split(':')[1] });
    else if (entry.saga) await saga((inner) => follow(entry.saga, inner), entry.options);
    else if (entry.try) await follow(entry.try, scope).catch(() => undefined);
    else if (entry.all) await Promise.all(entry.all.map((each) => follow([each], scope)));
    else if (entry.next) await continueAsNew(entry.next);
    else if (entry.background) inBackground.push(follow(entry.background, scope));
    else if (entry.onFirstTry && workflowInfo().attempt === 1) await follow(entry.onFirstTry, scope);
    else if (entry.failRun) throw ApplicationFailure.retryable('try again');
    else if (entry.child) {
      const child = await startChild('script', { args: [entry.child], ...entry.options });
      if (!entry.leave) await child.result();
    }
  }
}

export function script(entries) {
  setHandler(defineSignal('go'), () => void goes++);
  return follow(entries);
}
