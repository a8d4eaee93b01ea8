# Alerts on ibtop's metrics. Check a change with: promtool test rules alerts_test.yml
groups:
  - name: ibtop-fabric
    rules:
      # ibtop's diagnosis knows which end of which cable is at fault, so most alerts are its findings.
      - alert: InfiniBandCriticalFinding
        expr: ibtop_finding_start_time_seconds{severity="critical"}
        for: 1m
        annotations:
          summary: "{{ $labels.kind }} at {{ $labels.label }}"
      - alert: InfiniBandWarningFinding
        expr: ibtop_finding_start_time_seconds{severity="warning"}
        for: 10m
        annotations:
          summary: "{{ $labels.kind }} at {{ $labels.label }}"
      - alert: InfiniBandNoSubnetManager
        expr: ibtop_manager_masters != 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} sees {{ $value }} master subnet managers"
      # A trickle: too few for a finding, yet a sign of a cable that is wearing out.
      - alert: InfiniBandSymbolErrors
        expr: |
          (
              increase(infiniband_switch_port_symbol_error_total[1h])
            or
              increase(infiniband_hca_port_symbol_error_total[1h])
          ) * on (instance, guid, port) group_left (label, peer_label) ibtop_port_info > 120
        labels:
          severity: warning
        annotations:
          summary: "Symbol errors at {{ $labels.label }}, on the cable from {{ $labels.peer_label }}"
      # Marginal links are findings. This one sees further back than ibtop's own run.
      - alert: InfiniBandLinkDeclining
        expr: |
          (
              min_over_time(ibtop_port_raw_bit_error_ratio[1h]) > 1e-7
            and
              min_over_time(ibtop_port_raw_bit_error_ratio[1h])
                > 10 * avg_over_time(ibtop_port_raw_bit_error_ratio[1d] offset 1d)
          ) * on (instance, guid, port) group_left (label, peer_label) ibtop_port_info
        labels:
          severity: warning
        annotations:
          summary: "Ten times yesterday's raw errors at {{ $labels.label }}, from {{ $labels.peer_label }}"
      # UFM isolates a port from 70 C, well before most modules' own alarm.
      - alert: InfiniBandModuleHot
        expr: |
          (ibtop_port_module_temperature_celsius > 70)
            * on (instance, guid, port) group_left (label) ibtop_port_info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The module at {{ $labels.label }} is at {{ $value }} C"
      - alert: InfiniBandTrafficCounterFull
        expr: count by (instance) (ibtop_port_saturated{counter=~"Port(Xmit|Rcv)Data"}) > 0
        for: 15m
        labels:
          severity: note
        annotations:
          summary: "{{ $value }} data counters are full, so their traffic is unknown: see --clear-full"

  - name: ibtop-hosts
    rules:
      # Only a port that has been up: many hosts have one without a cable.
      - alert: InfiniBandLocalPortDown
        expr: ibtop_local_port_up == 0 and max_over_time(ibtop_local_port_up[1d]) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} of {{ $labels.instance }} is down"

  - name: ibtop-collector
    rules:
      - alert: IbtopDown
        expr: up{job=~"ibtop.*"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "ibtop at {{ $labels.instance }} does not answer"
      - alert: IbtopCannotReadFabric
        expr: ibtop_fabric_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "ibtop at {{ $labels.instance }} cannot read the fabric"
      - alert: IbtopSweepsStopped
        expr: time() - ibtop_sweep_timestamp_seconds > 300
        labels:
          severity: critical
        annotations:
          summary: "The latest sweep of {{ $labels.instance }} is over five minutes old"
      - alert: IbtopDropsEvents
        expr: increase(ibtop_events_dropped_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The event log or command of {{ $labels.instance }} is losing events"
