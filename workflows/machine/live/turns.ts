export { blockingStep as parkedBy } from './blocking.js';
