#!/usr/bin/env node
import { fail } from './exit.js';
import { exitOnInterrupt } from './interrupt.js';
import { flush, guardOutput } from './output.js';
import { runProgram } from './program.js';

const args = process.argv.slice(2);
// Read before the arguments are parsed, so that a usage error is JSON too.
const flags = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
guardOutput({ json: flags.includes('--json') });
exitOnInterrupt();

// A config's open connections and Temporal's runtime would keep the process alive, so it ends itself.
async function exit(code: number): Promise<never> {
  await flush();
  process.exit(code);
}

process.on('uncaughtException', (error) => void exit(fail(error)));
await exit(await runProgram(args).catch(fail));
