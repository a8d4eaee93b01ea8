# Each alert has a series that must fire and one that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'ibtop_manager_masters{instance="a"}', values: 0x5}
      - {series: 'ibtop_manager_masters{instance="b"}', values: 1 1 0 1 1 1}
    alert_rule_test:
      - eval_time: 3m
        alertname: InfiniBandNoSubnetManager
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: a sees 0 master subnet managers}
  - interval: 1m
    input_series:
      - {series: 'ibtop_port_raw_bit_error_ratio{guid="0x1",port="1"}', values: 0.00000001x1500 0.000001x100}
      - {series: 'ibtop_port_module_temperature_celsius{guid="0x1",port="1"}', values: 55x1600}
      - {series: 'ibtop_port_info{guid="0x1",port="1",label="gpu1",peer_label="leaf1/3"}', values: 1x1600}
      - {series: 'ibtop_port_raw_bit_error_ratio{guid="0x2",port="3"}', values: 0.000001x1600}
      - {series: 'ibtop_port_module_temperature_celsius{guid="0x2",port="3"}', values: 74x1600}
      - {series: 'ibtop_port_info{guid="0x2",port="3",label="leaf1/3",peer_label="gpu1"}', values: 1x1600}
    alert_rule_test:
      - eval_time: 1590m
        alertname: InfiniBandLinkDeclining
        exp_alerts:
          - exp_labels: {guid: "0x1", port: "1", label: gpu1, peer_label: leaf1/3, severity: warning}
            exp_annotations: {summary: "Ten times yesterday's raw errors at gpu1, from leaf1/3"}
      - eval_time: 20m
        alertname: InfiniBandModuleHot
        exp_alerts:
          - exp_labels: {guid: "0x2", port: "3", label: leaf1/3, severity: warning}
            exp_annotations: {summary: The module at leaf1/3 is at 74 C}

  - interval: 1m
    input_series:
      - series: ibtop_finding_start_time_seconds{kind="bad-cable",severity="critical",label="leaf1/3"}
        values: 5x20
      - series: ibtop_finding_start_time_seconds{kind="degraded",severity="warning",label="leaf1/4"}
        values: 5x20
      - series: ibtop_finding_start_time_seconds{kind="discards",severity="warning",label="leaf1/5"}
        values: 5x4 stale
      - series: ibtop_finding_start_time_seconds{kind="old-errors",severity="note",label="leaf1/6"}
        values: 5x20
    alert_rule_test:
      - {eval_time: 0m, alertname: InfiniBandCriticalFinding, exp_alerts: []}
      - eval_time: 2m
        alertname: InfiniBandCriticalFinding
        exp_alerts:
          - exp_labels: {kind: bad-cable, severity: critical, label: leaf1/3}
            exp_annotations: {summary: bad-cable at leaf1/3}
      - {eval_time: 4m, alertname: InfiniBandWarningFinding, exp_alerts: []}
      - eval_time: 12m
        alertname: InfiniBandWarningFinding
        exp_alerts:
          - exp_labels: {kind: degraded, severity: warning, label: leaf1/4}
            exp_annotations: {summary: degraded at leaf1/4}

  - interval: 1m
    input_series:
      - {series: 'infiniband_hca_port_symbol_error_total{guid="0x1",port="1"}', values: 0+3x70}
      - {series: 'ibtop_port_info{guid="0x1",port="1",label="gpu1",peer_label="leaf1/3"}', values: 1x70}
      - {series: 'infiniband_switch_port_symbol_error_total{guid="0x2",port="3"}', values: 9000+1x70}
      - {series: 'ibtop_port_info{guid="0x2",port="3",label="leaf1/3",peer_label="gpu1"}', values: 1x70}
    alert_rule_test:
      - eval_time: 65m
        alertname: InfiniBandSymbolErrors
        exp_alerts:
          - exp_labels: {guid: "0x1", port: "1", label: gpu1, peer_label: leaf1/3, severity: warning}
            exp_annotations: {summary: "Symbol errors at gpu1, on the cable from leaf1/3"}

  - interval: 1m
    input_series:
      - {series: 'ibtop_port_saturated{instance="a",port="1",counter="PortXmitData"}', values: 1x20}
      - {series: 'ibtop_port_saturated{instance="a",port="1",counter="PortRcvData"}', values: 1x20}
      - {series: 'ibtop_port_saturated{instance="b",port="1",counter="PortXmitWait"}', values: 1x20}
    alert_rule_test:
      - eval_time: 16m
        alertname: InfiniBandTrafficCounterFull
        exp_alerts:
          - exp_labels: {instance: a, severity: note}
            exp_annotations:
              summary: "2 data counters are full, so their traffic is unknown: see --clear-full"

  - interval: 1m
    input_series:
      - {series: 'ibtop_local_port_up{instance="gpu1",device="mlx5_0",port="1"}', values: 1 1 0x8}
      - {series: 'ibtop_local_port_up{instance="gpu1",device="mlx5_1",port="1"}', values: 0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: InfiniBandLocalPortDown
        exp_alerts:
          - exp_labels: {instance: gpu1, device: mlx5_0, port: "1", severity: critical}
            exp_annotations: {summary: mlx5_0/1 of gpu1 is down}

  - interval: 1m
    input_series:
      - {series: 'up{job="ibtop",instance="a"}', values: 0x10}
      - {series: 'up{job="ibtop",instance="b"}', values: 1x10}
      - {series: 'up{job="node",instance="c"}', values: 0x10}
      - {series: 'ibtop_fabric_up{instance="a"}', values: 0x10}
      - {series: 'ibtop_fabric_up{instance="b"}', values: 1x10}
      - {series: 'ibtop_sweep_timestamp_seconds{instance="a"}', values: 60x10}
      - {series: 'ibtop_sweep_timestamp_seconds{instance="b"}', values: 0+60x10}
      - {series: 'ibtop_events_dropped_total{instance="a"}', values: 0+5x10}
      - {series: 'ibtop_events_dropped_total{instance="b"}', values: 7x10}
    alert_rule_test:
      - eval_time: 8m
        alertname: IbtopDown
        exp_alerts:
          - exp_labels: {job: ibtop, instance: a, severity: warning}
            exp_annotations: {summary: ibtop at a does not answer}
      - eval_time: 8m
        alertname: IbtopCannotReadFabric
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: ibtop at a cannot read the fabric}
      - eval_time: 8m
        alertname: IbtopSweepsStopped
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: The latest sweep of a is over five minutes old}
      - eval_time: 8m
        alertname: IbtopDropsEvents
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: The event log or command of a is losing events}
