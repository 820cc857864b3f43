export { everyStuck, isAtRest, isOpen } from '../client/standing.js';
