apiVersion: apps/v1
kind: Deployment
metadata:
  name: postrider-planner
spec:
  # Planners share the work with no leader, so a second one is all the failover that is needed.
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: planner }
  template:
    metadata:
      labels: { app.kubernetes.io/component: planner }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: postrider
          args: [planner, --admin-port=8081, --admin-host=0.0.0.0]
