# Alerts about the cluster that Muster runs in. docs/monitoring.md describes them.
groups:
  - name: muster
    rules:
      # The second half is for a node whose name Prometheus has not seen for a day.
      - alert: MusterNodeDown
        expr: |
          (up{job="zeek"} == 0) * on (job, instance) group_left (node)
            topk by (job, instance) (1, last_over_time(zeek_muster_alarms_pending[1d]))
          or on (job, instance) up{job="zeek"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Zeek node {{ or $labels.node $labels.instance }} does not answer.
          description: It has died, hangs or is cut off. Run zeekctl status and zeekctl diag.

      - alert: MusterNotMonitored
        expr: absent(zeek_muster_alarms_pending{job="zeek"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No node reports Muster's metrics.
          description: Check that Zeek runs and loads Muster, and that the scrape job is named zeek.

      - alert: MusterAlarmsStuck
        expr: |
          zeek_muster_alarms_pending > 0
          and on (job, instance)
            zeek_muster_alarms_total{state="delivered"}
            == zeek_muster_alarms_total{state="delivered"} offset 1m
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Alarms of {{ $labels.node }} do not reach the log.
          description: >-
            They are kept until its backlog is full. Check the manager, the logger and its disk
            with zeekctl muster.status.

      - alert: MusterAlarmsLost
        expr: increase(zeek_muster_alarms_lost_total[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: Alarms were lost.
          description: The notice Muster::Alarms_Lost gives the node, the number and the cause.

      - alert: MusterBacklogFull
        expr: |
          sum without (state) (increase(zeek_muster_alarms_total{state=~"folded|shed"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: The backlog of {{ $labels.node }} is full.
          description: >-
            Its new alarms get no rows of their own. Check the manager and the logger, or raise
            Muster::max_backlog.

      - alert: MusterStateNotKept
        expr: zeek_muster_faults{note="Muster::State_Not_Kept"} > 0
        labels:
          severity: warning
        annotations:
          summary: Incidents and blocks would not survive a restart.
          description: The notice Muster::State_Not_Kept gives the cause.

      - alert: MusterBlocksFailing
        expr: zeek_muster_faults{note="Muster::Block_Failed"} > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Blocks or unblocks do not reach the firewall.
          description: zeekctl muster.status gives the error, and muster.blocks what is pending.

      - alert: MusterUnseenConnections
        expr: zeek_muster_faults{note="Muster::Unseen_Connections"} > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Zeek misses the requests on some of a web proxy's connections.
          description: They were open before it started. Reload the proxy.

      - alert: MusterUntrustedTunnel
        expr: increase(zeek_muster_capture_faults_total{note="Muster::Untrusted_Tunnel"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: Most connections come out of a tunnel that Muster does not believe.
          description: The notice Muster::Untrusted_Tunnel names its sender.

      - alert: MusterDuplicateTraffic
        expr: increase(zeek_muster_capture_faults_total{note="Muster::Duplicate_Traffic"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: Several workers get the same packets.
          description: Logs and alarms repeat. Run zeek-muster check on the workers' host.

      - alert: MusterOneSidedTraffic
        expr: increase(zeek_muster_capture_faults_total{note="Muster::One_Sided_Traffic"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: Workers see only one direction of most connections.
          description: Requests are missed. The notice Muster::One_Sided_Traffic gives the cause.

      - alert: MusterUnbalancedWorkers
        expr: increase(zeek_muster_capture_faults_total{note="Muster::Unbalanced_Workers"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The workers on one interface get very different loads.
          description: The notice Muster::Unbalanced_Workers gives the cause.

      - alert: MusterPacketsDropped
        expr: |
          rate(zeek_net_dropped_packets_total{job="zeek"}[5m])
          > 0.01 * rate(zeek_net_received_packets_total{job="zeek"}[5m])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.node }} drops more than 1 packet for every 100 that it reads.'
          description: Requests and probes are missed. Add workers, or filter out bulk traffic.
