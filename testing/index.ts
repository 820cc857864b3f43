export { drill } from './drill.js';
export type { DrillOptions } from './options.js';
export {
  DRILL_FAULTS,
  type Change,
  type Difference,
  type DrillCell,
  type DrillFault,
  type DrillReport,
  type DrillRow,
  type Leftover,
} from './report.js';
