# One login for several teams, which none of them can read or send elsewhere.
# It needs the Secret "shared-prometheus" in the core's namespace.
apiVersion: keda.sh/v1alpha1
kind: ClusterTriggerAuthentication
metadata:
  name: shared-prometheus
  annotations:
    bellows.dev/allowed-namespaces: payments, team-*
    bellows.dev/allowed-hosts: prometheus.monitoring.svc:9090
spec:
  secretTargetRef:
    - {parameter: bearerToken, name: shared-prometheus, key: token}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  namespace: team-search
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
        kind: ClusterTriggerAuthentication
        name: shared-prometheus
