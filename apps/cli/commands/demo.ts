import { isDeepStrictEqual } from 'node:util';
import { operator } from '../../../client/operator/index.js';
import { hasEnded, type Ledger } from '../../../contract/ledger/ledger.js';
import { createLogger } from '../../../workers/logger.js';
import { startBilling, type Billing } from '../demo/billing.js';
import { withScratchServer } from '../demo/server.js';
import { demoConfig, upgradePlan } from '../demo/tools.js';
import { expectedWorld, createCustomer, readWorld, renderWorlds, type World } from '../demo/world.js';
import { EXIT } from '../exit.js';
import { Follower } from '../follow.js';
import { catchInterrupts, interrupted } from '../interrupt.js';
import { canAsk, print, printJson } from '../output.js';
import { choose, dropTypeAhead, osUserName, Unanswered } from '../prompt.js';
import { plainCommand } from '../render/command.js';
import { statusLine } from '../render/ledger.js';
import { bold, cyan, dim, green, indent, red, yellow } from '../render/style.js';
import { withSession, type Session } from '../session.js';

interface Scene {
  customer: string;
  cents: number;
  story: string[];
  losesResponse: boolean;
  suggested: 'yes' | 'no';
}

const SCENES: Scene[] = [
  {
    customer: 'acme',
    cents: 4200,
    story: ['An agent upgrades acme to pro', 'The billing service will take the charge, then drop the connection.'],
    losesResponse: true,
    suggested: 'yes',
  },
  {
    customer: 'globex',
    cents: 420_000,
    story: ['The agent upgrades globex, at a hundred times the price', 'Say no this time, and watch it all come back.'],
    losesResponse: false,
    suggested: 'no',
  },
];

interface Outcome {
  ledger: Ledger;
  before: World;
  atGate: World;
  after: World;
  matches: boolean;
}

async function approves({ suggested }: Scene): Promise<boolean> {
  const question = '    Approve? [y]es, [n]o:';
  if (canAsk()) {
    await dropTypeAhead();
    return (await choose(question, ['yes', 'no'], { fallback: suggested })) === 'yes';
  }
  print(`${bold(question)} ${suggested} ${dim('(no terminal, so the demo answers)')}`);
  return suggested === 'yes';
}

async function play(scene: Scene, session: Session, directory: string, billing: Billing): Promise<Outcome> {
  const { customer, cents } = scene;
  const look = (): Promise<World> => readWorld(directory, billing.url, customer);
  await createCustomer(directory, customer);
  const before = await look();
  if (scene.losesResponse) billing.loseNextResponse();

  const saga = await session.takeback.start(upgradePlan(customer, cents));
  const follower = new Follower(session, saga, undefined);
  const [gate] = (await follower.follow()).gates;
  const atGate = await look();
  if (gate) {
    print(`  ${yellow('?')} ${bold(gate.summary)}: this cannot be taken back, so it waits for a person.`);
    const decision = { gate: gate.code, by: (canAsk() && osUserName()) || 'the demo' };
    const ops = operator(session.takeback);
    if (await approves(scene)) await ops.approve(saga.id, decision);
    else await ops.reject(saga.id, { ...decision, reason: scene.suggested === 'no' ? 'wrong price' : 'not wanted' });
  }
  const ledger = await follower.follow();
  if (interrupted.aborted && !hasEnded(ledger.status)) throw new Unanswered();

  const after = await look();
  const matches = isDeepStrictEqual(after, expectedWorld(ledger, cents));
  print('', indent([statusLine(ledger)]), '', renderWorlds({ before, 'at the gate': atGate, after }), '');
  print(matches ? green('  The world is as the ledger says.') : red('  The world is NOT as the ledger says.'));
  return { ledger, before, atGate, after, matches };
}

export default async function demo(): Promise<number> {
  catchInterrupts();
  print(
    `${bold('takeback')}: undo for AI agents`,
    dim('Starting Temporal and a small HTTP billing service, in a temporary folder…'),
  );
  const outcomes: Outcome[] = [];
  const billing = await startBilling();
  try {
    await withScratchServer((directory, { address, namespace }) => {
      const [config, logger] = [demoConfig(directory, billing.url), createLogger({ level: 'error' })];
      return withSession({ address, namespace, directory, config, worker: 'always', logger }, async (session) => {
        for (const [index, scene] of SCENES.entries()) {
          if (interrupted.aborted) throw new Unanswered();
          print('', bold(cyan(`${index + 1}. ${scene.story[0]}`)), dim(`   ${scene.story[1]}`), '');
          outcomes.push(await play(scene, session, directory, billing));
        }
      });
    });
  } catch (error) {
    if (!(error instanceof Unanswered)) throw error;
    printJson({ ok: false, sagas: outcomes });
    return EXIT.interrupted;
  } finally {
    billing.close();
  }
  const ok = outcomes.every(({ matches }) => matches);
  printJson({ ok, sagas: outcomes });
  if (ok) print('', `In a project of your own, start with: ${cyan(plainCommand('init'))}`);
  return ok ? EXIT.ok : EXIT.failed;
}
