// One saga or one call at a time.
import { strict as assert } from 'node:assert';
import { figure, ratioRow, timed, turnAbout } from './measure.js';
import { historyOf, Rig, stepsOf } from './rig.js';

export const latency = ({ directory, rounds, sized }) =>
  Rig.use(directory, async (rig) => {
    const [ours, theirs] = await Promise.all([rig.takeback(), rig.textbook()]);
    const compare = (steps, plain, status, pairs = sized(20)) =>
      turnAbout(
        () => timed(() => ours.run(steps, status)),
        () => timed(() => theirs.run(plain, status)),
        { rounds, pairs },
      );
    const five = stepsOf(5);
    const refused = [...stepsOf(4), ...stepsOf(1, 'refuse')];
    const slow = stepsOf(8, 'add', { wait: 100 });
    const rows = [
      ratioRow('5 steps, completed', await compare(five, five), 'ms', { atMost: 1.15 }),
      ratioRow('5 steps, the last refused and the rest undone', await compare(refused, refused, 'undone'), 'ms', {
        atMost: 1.15,
      }),
      ratioRow('5 steps with snapshot and verification', await compare(stepsOf(5, 'checked'), five), 'ms', {
        atMost: 1.3,
      }),
      ratioRow(
        '8 steps of 100 ms as a group, against the textbook in sequence',
        await compare([{ parallel: slow }], slow, 'completed', sized(5)),
        'ms',
        {
          atMost: 0.4,
        },
      ),
    ];
    assert.equal((await ours.report()).sum, (await theirs.report()).sum, 'the two engines left different worlds');
    const floor = (reads) =>
      turnAbout(
        () => timed(async () => (await theirs.start('floor', five, reads)).result()),
        () => timed(() => theirs.run(five)),
        { rounds, pairs: sized(10) },
      );
    return [
      ...rows,
      ratioRow('The floor for 5 steps', await floor(false), 'ms'),
      ratioRow('The floor for 5 steps with snapshots', await floor(true), 'ms'),
    ];
  });

export const live = ({ directory, rounds, sized }) =>
  Rig.use(directory, async (rig) => {
    const [ours, theirs] = await Promise.all([rig.takeback(), rig.textbook()]);
    const [saga, bare] = await Promise.all([ours.client.open('chat', { agent: 'bench' }), theirs.start('session')]);
    let calls = 0;
    const args = (n = 0) => ({ item: `item-${n}`, amount: 1 });
    const call = async () => assert.equal((await saga.call('add', args(calls++))).state, 'confirmed');
    await call();
    const before = await historyOf(ours.client, 'chat');
    const times = await turnAbout(
      () => timed(call),
      () => timed(() => bare.executeUpdate('call', { args: [args()] })),
      { rounds, pairs: sized(40) },
    );
    assert.equal((await ours.report()).effects, calls);
    const events = ((await historyOf(ours.client, 'chat')).events - before.events) / (calls - 1);
    const shaped = await theirs.start('floorSession');
    const update = (handle) => () => timed(() => handle.executeUpdate('call', { args: [args()] }));
    const floor = await turnAbout(update(shaped), update(bare), { rounds, pairs: sized(20) });
    return [
      ratioRow('One live call, against a bare Update', times, 'ms', { atMost: 1.15 }),
      { name: 'History events a live call', measured: figure(events), target: 'at most 11', met: events <= 11 },
      ratioRow('The floor for a live call', floor, 'ms'),
    ];
  });
