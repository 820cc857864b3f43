/** A row's outcomes, by fault. */
export const cellsOf = (report, row = 0) =>
  Object.fromEntries(Object.entries(report.rows[row].cells).map(([fault, { outcome }]) => [fault, outcome]));

/** The faults at which a row did not simply pass. */
export const exceptionsOf = (report) =>
  Object.fromEntries(Object.entries(cellsOf(report)).filter(([, outcome]) => outcome !== 'passed'));

/** The first difference, as one text. */
export const firstDifference = ({ differences: [first] }) =>
  first ? `${first.scenario.fault}: ${first.what} ${first.cause}` : 'no difference';
