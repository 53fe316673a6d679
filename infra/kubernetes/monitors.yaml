# For the Prometheus Operator. The gauges from the database are the same in every process, so only ingest is asked.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: postrider-ingest
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: postrider, app.kubernetes.io/component: ingest }
  podMetricsEndpoints:
    - { port: admin, path: /metrics, interval: 15s }
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: postrider-fleet
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: postrider }
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: NotIn, values: [ingest] }
  podMetricsEndpoints:
    - { port: admin, path: /metrics, interval: 15s, params: { fleet: ["false"] } }
