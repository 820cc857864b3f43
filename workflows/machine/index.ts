export * from './core.js';
export * from './transition/index.js';
