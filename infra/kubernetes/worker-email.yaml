apiVersion: apps/v1
kind: Deployment
metadata:
  name: postrider-worker-email
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: worker-email }
  template:
    metadata:
      labels: { app.kubernetes.io/component: worker-email }
    spec:
      # The channel's timeout (30 s), 10 s to store the outcome, and some to spare.
      terminationGracePeriodSeconds: 45
      containers:
        - name: postrider
          args: [worker, email, --admin-port=8081, --admin-host=0.0.0.0]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: postrider-worker-email
spec:
  scaleTargetRef: { name: postrider-worker-email }
  minReplicaCount: 1
  maxReplicaCount: 6
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: sum(max by (state) (postrider_backlog{namespace="postrider", channel="email", state!="waiting"}))
        threshold: "1000"
