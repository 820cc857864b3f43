export { matchScore as fit } from '../../../contract/wording/match.js';
