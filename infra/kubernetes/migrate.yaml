# Not in the kustomization, because it must finish before a rollout starts. Each `kubectl create` makes a new run.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: postrider-migrate-
  namespace: postrider
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: postrider
          image: registry.example.com/notifications:1
          args: [migrate, --actor=kubernetes]
          envFrom:
            - secretRef: { name: postrider }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
