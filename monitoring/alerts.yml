# Alert rules for the meters of bulkhead-micrometer. The thresholds are a start: tune them.
# To learn why one fired, ask explain(), or GET /actuator/llmbulkheads/NAME/explain.
groups:
  - name: llm-bulkhead
    rules:
      # Tenants that meet their own caps count too. To leave them out, use
      # llm_bulkhead_refusals_total{outcome="rejected",constraint!="tenant"} above the line.
      - alert: LlmBulkheadRefusesCalls
        expr: |
          sum by (job, bulkhead) (rate(llm_bulkhead_calls_rejected_total{reason!~"aborted|shutdown"}[5m]))
            / sum by (job, bulkhead) (rate(llm_bulkhead_wait_seconds_count[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.bulkhead }} refuses over 5% of its calls"

      - alert: LlmBulkheadWaitsAreLong
        expr: |
          sum by (job, bulkhead, class) (rate(llm_bulkhead_wait_seconds_sum{outcome="admitted"}[5m]))
            / sum by (job, bulkhead, class) (rate(llm_bulkhead_wait_seconds_count{outcome="admitted"}[5m])) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Calls of {{ $labels.class }} wait over 5 s on average in {{ $labels.bulkhead }}"

      - alert: LlmBulkheadQueueAlmostFull
        expr: max by (job, bulkhead) (llm_bulkhead_queue_waiting / (llm_bulkhead_queue_limit > 0)) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The queue of {{ $labels.bulkhead }} is over 80% full"

      - alert: LlmProviderThrottles
        expr: |
          sum by (job, bulkhead) (rate(llm_bulkhead_quota_feedback_total{kind="throttled"}[5m]))
            / sum by (job, bulkhead) (rate(llm_bulkhead_calls_admitted_total[5m])) > 0.05
          or
          sum by (job, bulkhead, deployment) (rate(llm_bulkhead_deployment_quota_feedback_total{kind="throttled"}[5m]))
            / sum by (job, bulkhead, deployment) (rate(llm_bulkhead_deployment_started_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 5% of calls get a 429 in {{ $labels.bulkhead }}"

      - alert: LlmDeploymentOut
        expr: max by (job, bulkhead, deployment) (llm_bulkhead_deployment_out) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.deployment }} of {{ $labels.bulkhead }} is out after failures"

      - alert: LlmAllDeploymentsOut
        expr: |
          min by (job, bulkhead) (llm_bulkhead_deployment_out + llm_bulkhead_deployment_draining) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Every deployment of {{ $labels.bulkhead }} is out or draining"

      - alert: LlmSpendLimitNear
        expr: |
          max by (job, bulkhead, class, cycle)
            (llm_bulkhead_allowance_used{unit="money"} / llm_bulkhead_allowance_limit{unit="money"}) > 0.9
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "Over 90% of a spend limit of {{ $labels.bulkhead }} is used"

      - alert: LlmSharedStoreLost
        expr: max by (job, bulkhead) (llm_bulkhead_shared_lost) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "A replica cannot reach the shared limits of {{ $labels.bulkhead }}"

      - alert: LlmBulkheadLeaks
        expr: |
          sum by (job, bulkhead)
            (increase(llm_bulkhead_permits_leaked_total[30m]) + increase(llm_bulkhead_streams_leaked_total[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Code drops permits or streams of {{ $labels.bulkhead }} without closing them"
