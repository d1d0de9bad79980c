# For promtool. Each alert fires for its fault and not before, and a sound cluster fires none.
rule_files:
  - ../../monitoring/prometheus/alerts.yml
evaluation_interval: 1m

tests:
  - name: a busy cluster, in which a worker restarts, is silent
    interval: 1m
    input_series:
      - series: up{job="zeek", instance="w"}
        values: 1x10 0 1x20
      - series: up{job="other", instance="x"}
        values: 0x32
      - series: zeek_muster_alarms_pending{job="zeek", instance="w", node="worker-1"}
        values: 40x10 stale 40x20
      - series: zeek_muster_alarms_total{job="zeek", instance="w", node="worker-1", state="delivered"}
        values: 0+900x10 stale 0+900x20
      - series: zeek_muster_alarms_total{job="zeek", instance="w", node="worker-1", state="folded"}
        values: 7x10 stale 0x20
      - series: zeek_muster_alarms_lost_total{job="zeek", instance="m", node="manager"}
        values: 3x32
      - series: zeek_net_dropped_packets_total{job="zeek", instance="w", node="worker-1"}
        values: 0+9x32
      - series: zeek_net_received_packets_total{job="zeek", instance="w", node="worker-1"}
        values: 0+1000x32
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[32m])
        eval_time: 32m
        exp_samples: []

  - name: a dead node is named, and one that was never seen is reported too
    interval: 1m
    input_series:
      - series: up{job="zeek", instance="w"}
        values: 1 1 0x10
      - series: up{job="zeek", instance="new"}
        values: 0x12
      - series: zeek_muster_alarms_pending{job="zeek", instance="w", node="worker-1"}
        values: 0 0 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: MusterNodeDown
      - eval_time: 4m
        alertname: MusterNodeDown
        exp_alerts:
          - exp_labels: {severity: critical, job: zeek, instance: w, node: worker-1}
            exp_annotations:
              summary: Zeek node worker-1 does not answer.
              description: &down It has died, hangs or is cut off. Run zeekctl status and zeekctl diag.
          - exp_labels: {severity: critical, job: zeek, instance: new}
            exp_annotations:
              summary: Zeek node new does not answer.
              description: *down
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="MusterNodeDown"}', value: 2}
          - {labels: '{alertname="MusterNotMonitored"}', value: 1}

  - name: alarms get stuck, fold and are lost, and the alerts end after the repair
    interval: 1m
    input_series:
      - series: zeek_muster_alarms_pending{job="zeek", instance="w", node="worker-1"}
        values: 0 10x10 0x30
      - series: zeek_muster_alarms_total{job="zeek", instance="w", node="worker-1", state="delivered"}
        values: 5x11 15x30
      - series: zeek_muster_alarms_total{job="zeek", instance="w", node="worker-1", state="folded"}
        values: 0x5 9x36
      - series: zeek_muster_alarms_lost_total{job="zeek", instance="m", node="manager"}
        values: 0x8 2x33
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="MusterAlarmsStuck"}', value: 1}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MusterAlarmsStuck"}', value: 1}
          - {labels: '{alertname="MusterBacklogFull"}', value: 1}
          - {labels: '{alertname="MusterAlarmsLost"}', value: 1}
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: each fault of the capture or the store has its own alert
    interval: 1m
    input_series:
      - series: zeek_muster_alarms_pending{job="zeek", instance="m"}
        values: 0x100
      - series: zeek_muster_capture_faults_total{job="zeek", note="Muster::Duplicate_Traffic"}
        values: 0 1x99
      - series: zeek_muster_capture_faults_total{job="zeek", note="Muster::One_Sided_Traffic"}
        values: 0x20 1x79
      - series: zeek_muster_capture_faults_total{job="zeek", note="Muster::Unbalanced_Workers"}
        values: 0x40 1x59
      - series: zeek_net_dropped_packets_total{job="zeek", instance="w"}
        values: 0x60 50+50x15 800x23
      - series: zeek_net_received_packets_total{job="zeek", instance="w"}
        values: 0+1000x100
      - series: zeek_muster_faults{job="zeek", note="Muster::State_Not_Kept"}
        values: 0x90 1x9
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="MusterDuplicateTraffic"}', value: 1}]
      - expr: *firing
        eval_time: 25m
        exp_samples: [{labels: '{alertname="MusterOneSidedTraffic"}', value: 1}]
      - expr: *firing
        eval_time: 45m
        exp_samples: [{labels: '{alertname="MusterUnbalancedWorkers"}', value: 1}]
      - {expr: *firing, eval_time: 68m, exp_samples: []}
      - expr: *firing
        eval_time: 75m
        exp_samples: [{labels: '{alertname="MusterPacketsDropped"}', value: 1}]
      - expr: *firing
        eval_time: 95m
        exp_samples: [{labels: '{alertname="MusterStateNotKept"}', value: 1}]

  - name: faults that are there from the start, and last
    interval: 1m
    input_series:
      - series: zeek_muster_alarms_pending{job="zeek", instance="m"}
        values: 0x200
      - series: zeek_muster_faults{job="zeek", note="Muster::State_Not_Kept"}
        values: 1x200
      - series: zeek_muster_faults{job="zeek", note="Muster::Block_Failed"}
        values: 1x200
      - series: zeek_muster_faults{job="zeek", note="Muster::Unseen_Connections"}
        values: 1x200
      - series: zeek_muster_capture_faults_total{job="zeek", note="Muster::Untrusted_Tunnel"}
        values: 0+4x200
    promql_expr_test:
      - expr: *firing
        eval_time: 190m
        exp_samples:
          - {labels: '{alertname="MusterStateNotKept"}', value: 1}
          - {labels: '{alertname="MusterBlocksFailing"}', value: 1}
          - {labels: '{alertname="MusterUnseenConnections"}', value: 1}
          - {labels: '{alertname="MusterUntrustedTunnel"}', value: 1}
