# For `promtool test rules`: each alert fires for the bulkhead "bad", and not for "good".
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_calls_rejected_total{bulkhead="bad",reason="timeout"}', values: 0+6x20 }
      - { series: 'llm_bulkhead_wait_seconds_count{bulkhead="bad"}', values: 0+100x20 }
      - { series: 'llm_bulkhead_calls_rejected_total{bulkhead="good",reason="timeout"}', values: 0+4x20 }
      - { series: 'llm_bulkhead_calls_rejected_total{bulkhead="good",reason="aborted"}', values: 0+50x20 }
      - { series: 'llm_bulkhead_wait_seconds_count{bulkhead="good"}', values: 0+100x20 }
    alert_rule_test:
      - alertname: LlmBulkheadRefusesCalls
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, bulkhead: bad }
            exp_annotations: { summary: bad refuses over 5% of its calls }

  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_wait_seconds_sum{bulkhead="bad",class="pro",outcome="admitted"}', values: 0+60x20 }
      - { series: 'llm_bulkhead_wait_seconds_count{bulkhead="bad",class="pro",outcome="admitted"}', values: 0+10x20 }
      - { series: 'llm_bulkhead_wait_seconds_sum{bulkhead="good",class="pro",outcome="admitted"}', values: 0+40x20 }
      - { series: 'llm_bulkhead_wait_seconds_count{bulkhead="good",class="pro",outcome="admitted"}', values: 0+10x20 }
    alert_rule_test:
      - alertname: LlmBulkheadWaitsAreLong
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, bulkhead: bad, class: pro }
            exp_annotations: { summary: Calls of pro wait over 5 s on average in bad }

  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_queue_waiting{bulkhead="bad"}', values: 9+0x20 }
      - { series: 'llm_bulkhead_queue_limit{bulkhead="bad"}', values: 10+0x20 }
      - { series: 'llm_bulkhead_queue_waiting{bulkhead="good"}', values: 1+0x20 }
      - { series: 'llm_bulkhead_queue_limit{bulkhead="good"}', values: 0+0x20 }
    alert_rule_test:
      - alertname: LlmBulkheadQueueAlmostFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, bulkhead: bad }
            exp_annotations: { summary: The queue of bad is over 80% full }

  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_quota_feedback_total{bulkhead="bad",kind="throttled"}', values: 0+6x20 }
      - { series: 'llm_bulkhead_calls_admitted_total{bulkhead="bad"}', values: 0+100x20 }
      - { series: 'llm_bulkhead_quota_feedback_total{bulkhead="good",kind="throttled"}', values: 0+4x20 }
      - { series: 'llm_bulkhead_calls_admitted_total{bulkhead="good"}', values: 0+100x20 }
    alert_rule_test:
      - alertname: LlmProviderThrottles
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, bulkhead: bad }
            exp_annotations: { summary: Over 5% of calls get a 429 in bad }

  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_deployment_quota_feedback_total{bulkhead="bad",deployment="east",kind="throttled"}', values: 0+6x20 }
      - { series: 'llm_bulkhead_deployment_started_total{bulkhead="bad",deployment="east"}', values: 0+100x20 }
      - { series: 'llm_bulkhead_deployment_quota_feedback_total{bulkhead="good",deployment="east",kind="throttled"}', values: 0+4x20 }
      - { series: 'llm_bulkhead_deployment_started_total{bulkhead="good",deployment="east"}', values: 0+100x20 }
    alert_rule_test:
      - alertname: LlmProviderThrottles
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, bulkhead: bad, deployment: east }
            exp_annotations: { summary: Over 5% of calls get a 429 in bad }

  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_deployment_out{bulkhead="bad",deployment="east"}', values: 1+0x20 }
      - { series: 'llm_bulkhead_deployment_out{bulkhead="good",deployment="east"}', values: 0+0x17 1+0x2 }
    alert_rule_test:
      - alertname: LlmDeploymentOut
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, bulkhead: bad, deployment: east }
            exp_annotations: { summary: east of bad is out after failures }

  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_deployment_out{bulkhead="bad",deployment="east"}', values: 1+0x20 }
      - { series: 'llm_bulkhead_deployment_out{bulkhead="bad",deployment="west"}', values: 0+0x20 }
      - { series: 'llm_bulkhead_deployment_draining{bulkhead="bad",deployment="east"}', values: 0+0x20 }
      - { series: 'llm_bulkhead_deployment_draining{bulkhead="bad",deployment="west"}', values: 1+0x20 }
      - { series: 'llm_bulkhead_deployment_out{bulkhead="good",deployment="east"}', values: 1+0x20 }
      - { series: 'llm_bulkhead_deployment_out{bulkhead="good",deployment="west"}', values: 0+0x20 }
      - { series: 'llm_bulkhead_deployment_draining{bulkhead="good",deployment="east"}', values: 0+0x20 }
      - { series: 'llm_bulkhead_deployment_draining{bulkhead="good",deployment="west"}', values: 0+0x20 }
    alert_rule_test:
      - alertname: LlmAllDeploymentsOut
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, bulkhead: bad }
            exp_annotations: { summary: Every deployment of bad is out or draining }

  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_allowance_used{bulkhead="bad",unit="money"}', values: 91+0x20 }
      - { series: 'llm_bulkhead_allowance_limit{bulkhead="bad",unit="money"}', values: 100+0x20 }
      - { series: 'llm_bulkhead_allowance_used{bulkhead="good",unit="money"}', values: 89+0x20 }
      - { series: 'llm_bulkhead_allowance_limit{bulkhead="good",unit="money"}', values: 100+0x20 }
    alert_rule_test:
      - alertname: LlmSpendLimitNear
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, bulkhead: bad }
            exp_annotations: { summary: Over 90% of a spend limit of bad is used }

  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_shared_lost{bulkhead="bad"}', values: 1+0x20 }
      - { series: 'llm_bulkhead_shared_lost{bulkhead="good"}', values: 0+0x20 }
    alert_rule_test:
      - alertname: LlmSharedStoreLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, bulkhead: bad }
            exp_annotations: { summary: A replica cannot reach the shared limits of bad }

  - interval: 1m
    input_series:
      - { series: 'llm_bulkhead_permits_leaked_total{bulkhead="bad"}', values: 0+0x9 1+0x10 }
      - { series: 'llm_bulkhead_streams_leaked_total{bulkhead="bad"}', values: 0+0x20 }
      - { series: 'llm_bulkhead_permits_leaked_total{bulkhead="good"}', values: 3+0x20 }
      - { series: 'llm_bulkhead_streams_leaked_total{bulkhead="good"}', values: 0+0x20 }
    alert_rule_test:
      - alertname: LlmBulkheadLeaks
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, bulkhead: bad }
            exp_annotations: { summary: Code drops permits or streams of bad without closing them }
