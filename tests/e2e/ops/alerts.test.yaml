# For `promtool test rules`. The gateway "sick" has every fault, and "well" has their harmless look-alikes.
rule_files: [../../../docker/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="cometgw", instance="sick"}', values: 0x20}
      - {series: 'up{job="cometgw", instance="well"}', values: 1x19 0}
      - {series: 'cometgw_loop_lag_seconds{instance="sick", thread="store"}', values: 0x18 15 75}
      - {series: 'cometgw_loop_lag_seconds{instance="sick", thread="router"}', values: 2x20}
      - {series: 'cometgw_loop_lag_seconds{instance="well", thread="store"}', values: 0x19 2}
      - {series: 'cometgw_broker_up{instance="cut-off", broker="main"}', values: 0x20}
      - {series: 'cometgw_route_up{instance="cut-off", route="/a"}', values: 0x20}
      - {series: 'cometgw_broker_up{instance="sick", broker="main"}', values: 1x20}
      - {series: 'cometgw_route_up{instance="sick", route="/a"}', values: 0x20}
      - {series: 'cometgw_dropped_total{instance="sick", reason="bad_body"}', values: 0+1x20}
      - {series: 'cometgw_dropped_total{instance="well", reason="throttled"}', values: 0+900x20}
      - {series: 'cometgw_publishes_total{instance="sick"}', values: 0x20}
      - {series: 'cometgw_publish_failures_total{instance="sick"}', values: 0+10x20}
      - {series: 'cometgw_publishes_total{instance="well"}', values: 0+900x20}
      - {series: 'cometgw_publish_failures_total{instance="well"}', values: 0+1x20}
      - {series: 'cometgw_sessions_ended_total{instance="sick", reason="queue_full"}', values: 0+5x20}
      - {series: 'cometgw_sessions_ended_total{instance="well", reason="expired"}', values: 0+900x20}
      - {series: 'cometgw_wrong_gateway_total{instance="sick"}', values: 0+60x20}
      - {series: 'cometgw_wrong_gateway_total{instance="well"}', values: 0x15 5000x4} # one restart
      - {series: 'cometgw_reload_refused{instance="sick"}', values: 1x20}
      - {series: 'cometgw_reload_refused{instance="well"}', values: 1x18 0 0}
      - {series: 'cometgw_sent_total{instance="sick", route="/a"}', values: 0+100x20}
      - {series: 'cometgw_lost_total{instance="sick", route="/a", reason="unconfirmed"}', values: 0+10x20}
      - {series: 'cometgw_sent_total{instance="well", route="/a"}', values: 0+100x20}
      - {series: 'cometgw_lost_total{instance="well", route="/a", reason="unconfirmed"}', values: 0+1x20}
      - {series: 'cometgw_lost_total{instance="well", route="/a", reason="no_session"}', values: 0+900x20}
      - {series: 'cometgw_audit_dropped_total{instance="sick"}', values: 0x15 40x4}
      - {series: 'cometgw_audit_dropped_total{instance="well"}', values: 40x20}
      - {series: 'cometgw_events_dropped_total{instance="sick"}', values: 0x15 40x4}
      - {series: 'cometgw_events_dropped_total{instance="well"}', values: 40x20}
      - {series: 'cometgw_sessions{instance="sick", transport="websocket"}', values: 50x20}
      - {series: 'cometgw_sessions{instance="sick", transport="stream"}', values: 45x20}
      - {series: 'cometgw_log_dropped_total{instance="sick"}', values: 0x15 40x4}
      - {series: 'cometgw_log_dropped_total{instance="well"}', values: 40x20}
      - {series: 'cometgw_sessions_limit{instance="sick"}', values: 100x20}
      - {series: 'cometgw_sessions{instance="well", transport="websocket"}', values: 50x20}
      - {series: 'cometgw_sessions_limit{instance="well"}', values: 0x20}
      - {series: 'process_open_fds{job="cometgw", instance="sick"}', values: 1000x20}
      - {series: 'process_max_fds{job="cometgw", instance="sick"}', values: 1024x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="CometgwDown", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwThreadStuck", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwThreadLagging", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwBrokerDown", instance="cut-off"}', value: 1}
          - {labels: '{alertname="CometgwRouteDown", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwDroppingMessages", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwPublishesFailing", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwSlowClients", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwNoAffinity", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwReloadRefused", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwLogDropped", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwNearSessionLimit", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwNearDescriptorLimit", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwLosingMessages", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwAuditDropped", instance="sick"}', value: 1}
          - {labels: '{alertname="CometgwEventsDropped", instance="sick"}', value: 1}
