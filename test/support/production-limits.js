/** Dynamic config that makes Temporal's dev server as strict as a cluster or Temporal Cloud. */
export const PRODUCTION_LIMITS = {
  // Cloud's limit. The server terminates a workflow whose memo is larger.
  'limit.memoSize.error': 40_960,
  // A cluster's default, for each namespace.
  'frontend.namespaceRPS.visibility': 10,
  // With these, a namespace whose retention is a few seconds really deletes its closed workflows.
  'system.namespaceMinRetentionLocal': '1s',
  'history.retentionTimerJitterDuration': '1s',
  'history.transferProcessorUpdateAckInterval': '1s',
  'history.visibilityProcessorUpdateAckInterval': '1s',
};
