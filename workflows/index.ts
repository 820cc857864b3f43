// The workflow bundle. The names of these exports are stored in histories.
export { takebackActivity } from './activity.js';
export { takebackCompare } from './compare.js';
export { takebackLock } from './lock.js';
export { takebackNotify } from './notify.js';
export { takebackLive, takebackPlan, takebackResume } from './saga.js';
