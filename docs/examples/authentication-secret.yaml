# Scales the Deployment "worker" on a Prometheus that wants a bearer token.
apiVersion: v1
kind: Secret
metadata:
  name: prometheus-login
stringData:
  token: replace-me
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: prometheus
spec:
  secretTargetRef:
    - {parameter: bearerToken, name: prometheus-login, key: token}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef:
    name: worker
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: sum(jobs_waiting)
        threshold: "10"
        authModes: bearer
      authenticationRef:
        name: prometheus
