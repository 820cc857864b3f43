# Lets a worker run a call that it has just scheduled, without a trip through the queue.
system.enableActivityEagerExecution:
  - value: true
# A worker that stops is handed no last task to lose, and leaves the list of pollers at once.
frontend.enableCancelWorkerPollsOnShutdown:
  - value: true
