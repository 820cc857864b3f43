export * from './core.js';
export { eventsBetween } from './events/between.js';
export * from './transition/index.js';
