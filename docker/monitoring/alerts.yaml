# Prometheus alert rules, for a scrape job named cometgw.
groups:
  - name: cometgw
    rules:
      - alert: CometgwDown
        expr: up{job="cometgw"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The admin port does not answer.
      - alert: CometgwThreadStuck
        expr: cometgw_loop_lag_seconds >= 10
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.thread }} thread is stuck, or was in the last minute.
      - alert: CometgwThreadLagging
        expr: cometgw_loop_lag_seconds > 0.5 < 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.thread }} thread keeps falling behind. Check the CPU limit and the disk.
      - alert: CometgwBrokerDown
        expr: cometgw_broker_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Broker {{ $labels.broker }} is away. `cometgw doctor` names the cause.
      - alert: CometgwRouteDown
        expr: cometgw_route_up == 0 unless on (instance) cometgw_broker_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Route {{ $labels.route }} is down though its broker is up. The console has its last error.
      - alert: CometgwDroppingMessages
        expr: increase(cometgw_dropped_total{reason!~"throttled|expired|session_ended|late_reply"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Route {{ $labels.route }} drops messages as {{ $labels.reason }}.
      # A tab that is closed may leave a batch unconfirmed, so a few are normal. So is no_session, as every gateway
      # gets the messages of users who are on the others.
      - alert: CometgwLosingMessages
        expr: >
          sum without (reason) (rate(cometgw_lost_total{reason=~"unconfirmed"}[10m]))
            / rate(cometgw_sent_total[10m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the messages sent on {{ $labels.route }} are not confirmed when their session ends.
      - alert: CometgwPublishesFailing
        expr: >
          rate(cometgw_publish_failures_total[5m])
            / (rate(cometgw_publish_failures_total[5m]) + rate(cometgw_publishes_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the publishes on {{ $labels.route }} fail.
      - alert: CometgwSlowClients
        expr: increase(cometgw_sessions_ended_total{reason=~"queue_full|total_queued"}[10m]) > 10
        labels: {severity: warning}
        annotations:
          summary: Sessions are ended as {{ $labels.reason }}. Set max_rate on busy routes, or raise the limit.
      - alert: CometgwNoAffinity
        expr: rate(cometgw_wrong_gateway_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests keep coming for other gateways' sessions. Check the load balancer's affinity.
      - alert: CometgwReloadRefused
        expr: cometgw_reload_refused == 1
        labels: {severity: warning}
        annotations:
          summary: A changed configuration was refused. Correct it before the next restart.
      - alert: CometgwLogDropped
        expr: increase(cometgw_log_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Log lines were dropped. Check whatever reads the gateway's stderr.
      - alert: CometgwAuditDropped
        expr: increase(cometgw_audit_dropped_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The audit log has lost lines. Check whatever reads the gateway's stderr.
      - alert: CometgwEventsDropped
        expr: increase(cometgw_events_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Events were given up before the broker took them. Check the broker, and its rights to events.topic.
      - alert: CometgwNearSessionLimit
        expr: sum without (transport) (cometgw_sessions) / (cometgw_sessions_limit > 0) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 90% of limits.sessions are in use.
      - alert: CometgwNearDescriptorLimit
        expr: process_open_fds{job="cometgw"} / process_max_fds > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 90% of the descriptors are in use. Raise the limit on open files.
