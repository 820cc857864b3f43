// Workflow code that cannot replay any saga, as after a bad deployment.
export async function takebackPlan() {
  throw new TypeError('a bad deployment');
}
