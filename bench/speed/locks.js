// What a user gets who declares no idempotency, and whose agent thinks between two calls.
import { strict as assert } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { SEGMENT_LENGTH } from '../../dist/platform/locks/store.js';
import { ratioRow, timed, turnAbout } from './measure.js';
import { Rig, stepsOf } from './rig.js';

const PAUSE = 2000;

export const locks = ({ directory, rounds, sized }) =>
  Rig.use(directory, async (rig) => {
    const [ours, theirs] = await Promise.all([rig.takeback(), rig.textbook()]);
    const [saga, bare] = await Promise.all([ours.client.open('chat', { agent: 'bench' }), theirs.start('session')]);
    const call = async (item) => assert.equal((await saga.call('once', { item, amount: 1 })).state, 'confirmed');
    const update = () => bare.executeUpdate('call', { args: [{ item: 'item', amount: 1 }] });

    // The slowest lock is one whose table was used before, and has been idle for so long that its run has ended.
    const idle = Array.from({ length: (rounds + 1) * sized(2) }, (_, index) => `idle-${index}`);
    for (const item of idle) await Promise.all([call(item), update()]);
    const tablesEnded = sleep(SEGMENT_LENGTH + 1000);

    const steps = await turnAbout(
      () => timed(() => ours.run(stepsOf(5, 'once'))),
      () => timed(() => theirs.run(stepsOf(5))),
      { rounds, pairs: sized(8) },
    );
    const calls = await turnAbout(
      () => timed(() => call('item')),
      () => timed(update),
      { rounds, pairs: sized(20) },
    );
    await tablesEnded;
    const apart = await turnAbout(
      () => sleep(PAUSE).then(() => timed(() => call(idle.pop()))),
      () => sleep(PAUSE).then(() => timed(update)),
      { rounds, pairs: sized(2) },
    );
    assert.equal((await ours.report()).sum, (await theirs.report()).sum, 'the two engines left different worlds');
    return [
      ratioRow("5 steps with `idempotency: 'none'`", steps, 'ms', { atMost: 1.15 }),
      ratioRow("One live call with `idempotency: 'none'`, against a bare Update", calls, 'ms', { atMost: 1.15 }),
      ratioRow('The same after 2 s of rest, on a resource that was idle for 20 s', apart, 'ms', { atMost: 1.15 }),
    ];
  });
