# Runs one worker for every 10 waiting jobs, and none when there are none.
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
        serverAddress: http://prometheus.monitoring.svc:9090
        query: sum(jobs_waiting{queue="emails"})
        threshold: "10"
        # If the series vanishes, hold the replicas rather than scale to zero.
        ignoreNullValues: "false"
