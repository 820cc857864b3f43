export { isLine } from './text.js';
