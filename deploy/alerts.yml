# Sample Prometheus rules. See docs/reference/monitoring.md.
# Every worker of a queue gives the same figures, so each rule takes their max and never their sum.
groups:
  - name: takeback
    rules:
      - alert: TakebackSagaStuck
        expr: max by (temporal_namespace, task_queue, tool, cause, owner) (takeback_stuck_steps) > 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: 'Stuck steps of {{ $labels.tool }}: {{ $value }} ({{ $labels.cause }})'
          description: '`takeback stuck` lists them, with the commands that repair them.'

      - alert: TakebackSagaAbandoned
        expr: max by (temporal_namespace, task_queue) (takeback_sagas{status="abandoned"}) > 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: 'Sagas that were cut off with effects outstanding: {{ $value }}'
          description: '`takeback list --status abandoned` lists them, and `takeback undo ID` unwinds one.'

      - alert: TakebackGateWaiting
        expr: max by (temporal_namespace, task_queue) (takeback_gate_oldest_age_seconds{kind!="confirm"}) > 4 * 3600
        labels: { severity: ticket }
        annotations:
          summary: 'A gate has been open for {{ $value | humanizeDuration }}'
          description: '`takeback inbox` lists the open gates.'

      - alert: TakebackManyUndone
        expr: |
          sum by (temporal_namespace, task_queue) (
            max by (temporal_namespace, task_queue, outcome) (takeback_sagas_ended_recently{outcome=~"undone|partly-undone"})
          )
          / sum by (temporal_namespace, task_queue) (
            max by (temporal_namespace, task_queue, outcome) (takeback_sagas_ended_recently)
          ) > 0.25
          and sum by (temporal_namespace, task_queue) (
            max by (temporal_namespace, task_queue, outcome) (takeback_sagas_ended_recently)
          ) >= 20
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last hour's sagas were undone"
          description: '`takeback list --status undone` says why. `takeback disable` stops a tool or an agent.'

      - alert: TakebackNoticesOverdue
        expr: max by (temporal_namespace, task_queue) (takeback_notices_overdue) > 0
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: 'Notices that have not been delivered: {{ $value }}'
          description: "The worker's log names the channel and the reason."

      # While either of the next two fires, the rules above have no figures, and are silent.
      - alert: TakebackCannotReadTemporal
        expr: max by (temporal_namespace, task_queue) (takeback_temporal_up) == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: 'No worker of {{ $labels.task_queue }} can read Temporal'
          description: "The worker's log has the reason. Run `takeback doctor`."

      # Repeat this one for each of your queues.
      - alert: TakebackNoWorker
        expr: absent(takeback_temporal_up{task_queue="takeback"})
        for: 2m
        labels: { severity: page }
        annotations:
          summary: 'No worker of {{ $labels.task_queue }} answers Prometheus'
          description: 'Without a worker no saga moves, and no notice is sent.'
