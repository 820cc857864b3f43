import { serve } from '../harness.js';
import { openShop as open } from './shop.js';

export { by } from './shop.js';
export const openShop = (options) => open(options, serve);
