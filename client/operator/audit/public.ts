export type { AuditFilter } from './filter.js';
export { auditLines, type AuditFormat } from './lines.js';
export type { AuditRecord } from './records.js';
export { verifyIncident, type Verdict as IncidentVerdict } from './verify.js';
