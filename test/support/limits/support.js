import { createRequire } from 'node:module';
import { Connection } from '@temporalio/client';
import { inject, onTestFinished, vi } from 'vitest';
import { unique, until } from '../harness.js';

const grpc = createRequire(import.meta.url)('@grpc/grpc-js');

/** A namespace of the test's own, as the options of `serve`. It has its own 10 visibility calls a second. */
export async function ownNamespace(retentionSeconds = 86_400) {
  const { address } = inject('temporal');
  const namespace = unique('limits');
  const connection = await Connection.connect({ address });
  const { workflowService } = connection;
  await workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: retentionSeconds },
  });
  await until(() => workflowService.listWorkflowExecutions({ namespace }).catch(() => false));
  await connection.close();
  return { address, namespace };
}

/** Returns a function that counts the visibility calls which this process has made since. */
export function countVisibilityCalls() {
  const spy = vi.spyOn(grpc.Client.prototype, 'makeUnaryRequest');
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.filter(([method]) => /(List|Count|Scan)WorkflowExecutions$/.test(method)).length;
}

/** The sum of a metric's samples whose labels hold `label`. */
export async function figure(monitorUrl, name, label = '') {
  const lines = (await (await fetch(`${monitorUrl}/metrics`)).text()).split('\n');
  const samples = lines.filter((line) => line.startsWith(`takeback_${name}{`) && line.includes(label));
  return samples.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
