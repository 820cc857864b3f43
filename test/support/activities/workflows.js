export { takebackLive, takebackLock, takebackPlan, takebackResume } from 'takeback/workflow';
