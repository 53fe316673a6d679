apiVersion: apps/v1
kind: Deployment
metadata:
  name: postrider-ingest
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: ingest }
  template:
    metadata:
      labels: { app.kubernetes.io/component: ingest }
    spec:
      terminationGracePeriodSeconds: 35
      containers:
        - name: postrider
          args: [ingest, --port=8080, --admin-port=8081, --admin-host=0.0.0.0]
          ports:
            - { name: http, containerPort: 8080 }
          # Lets the Service stop sending requests before the port closes.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
---
# Give this one an Ingress, at the config's publicUrl.
apiVersion: v1
kind: Service
metadata:
  name: postrider-ingest
spec:
  selector: { app.kubernetes.io/component: ingest }
  ports:
    - { name: http, port: 80, targetPort: http }
---
# The dashboard and the admin API, for `kubectl port-forward`. Keep it off the internet.
apiVersion: v1
kind: Service
metadata:
  name: postrider-admin
spec:
  selector: { app.kubernetes.io/component: ingest }
  ports:
    - { name: admin, port: 8081, targetPort: admin }
