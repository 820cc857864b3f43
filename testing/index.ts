export { drill } from './drill/index.js';
export type { DrillOptions } from './drill/options.js';
export type { Change, Difference, DrillCell, DrillFault, DrillReport, DrillRow, Leftover } from './drill/report.js';
export {
  type FaultOptions,
  type TestClient,
  testClient,
  type TestClientOptions,
  type ToolFault,
  type TypedTestClient,
} from './client/index.js';
