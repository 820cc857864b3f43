// What a saga asks of the server, counted from its history. Nothing here is timed.
import { figure } from './measure.js';
import { historyOf, Rig, stepsOf } from './rig.js';

const PLAIN = 'A plan of plain steps';
const BILLED = [
  'workflowExecutionStarted',
  'activityTaskScheduled',
  'timerStarted',
  'workflowExecutionSignaled',
  'workflowExecutionUpdateAccepted',
  'upsertWorkflowSearchAttributes',
].map((name) => `${name}EventAttributes`);

/** By Temporal Cloud's rules, in which the local activities of one workflow task are one action. */
function actionsIn(events) {
  const markers = events.map((event) => event.markerRecordedEventAttributes).filter(Boolean);
  const local = markers.filter(({ markerName }) => markerName === 'core_local_activity');
  const tasks = new Set(local.map((marker) => String(marker.workflowTaskCompletedEventId)));
  return tasks.size + events.filter((event) => BILLED.some((name) => event[name])).length;
}

export const cost = ({ directory }) =>
  Rig.use(directory, async (rig) => {
    const [{ client, ops, run }, textbook] = await Promise.all([rig.takeback(), rig.textbook()]);
    async function costOf(id) {
      const handle = client.temporal.workflow.getHandle(id);
      await handle.result();
      return { ...(await historyOf(client, id)), actions: actionsIn((await handle.fetchHistory()).events) };
    }
    const plan = async (steps, status) => (await run(steps, status)).id;
    const shapes = {
      [PLAIN]: (count) => plan(stepsOf(count)),
      'A plan with snapshots and verification': (count) => plan(stepsOf(count, 'checked')),
      'A plan that is refused at its last step, and undone': (count) =>
        plan([...stepsOf(count - 1), ...stepsOf(1, 'refuse')], 'undone'),
      'A plan whose last step is approved at a gate': async (count) => {
        const { id, gates } = await run([...stepsOf(count - 1), ...stepsOf(1, 'send')], 'awaiting-approval');
        await ops.approve(id, { gate: gates[0].code, by: 'the benchmark' });
        return id;
      },
      'A live saga, closed': async (count) => {
        const saga = await client.open(`chat-${count}`, { agent: 'bench' });
        for (const { tool, args } of stepsOf(count)) await saga.call(tool, args);
        await saga.close();
        return saga.id;
      },
      'The textbook saga': async (count) => (await textbook.start('saga', stepsOf(count))).workflowId,
    };
    const said = (of) => ['events', 'actions', 'bytes'].map((field) => `${field} ${figure(of(field))}`).join(', ');
    const rows = [];
    for (const [name, make] of Object.entries(shapes)) {
      const [short, long] = [await costOf(await make(5)), await costOf(await make(25))];
      const more = said((field) => (long[field] - short[field]) / 20);
      rows.push({ name, measured: `5 steps: ${said((field) => short[field])}; each further step: ${more}` });
      if (name === PLAIN) Object.assign(rows.at(-1), { target: '5 steps: at most 11 kB', met: short.bytes <= 11_000 });
    }
    return rows;
  });
