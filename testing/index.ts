export { drill } from './drill.js';
export type { DrillOptions } from './options.js';
export type { Change, Difference, DrillCell, DrillFault, DrillReport, DrillRow, Leftover } from './report.js';
