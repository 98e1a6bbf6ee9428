# Lends the Google identity of Bellows for its managed Prometheus, and runs one worker for every 10 waiting jobs.
apiVersion: keda.sh/v1alpha1
kind: ClusterTriggerAuthentication
metadata:
  name: google
  annotations:
    bellows.dev/allowed-hosts: monitoring.googleapis.com
spec:
  podIdentity:
    provider: gcp
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef:
    name: worker
  pollingInterval: 5
  cooldownPeriod: 60
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: https://monitoring.googleapis.com/v1/projects/shop-project/location/global/prometheus
        query: sum(jobs_waiting{queue="emails"})
        threshold: "10"
      authenticationRef:
        kind: ClusterTriggerAuthentication
        name: google
