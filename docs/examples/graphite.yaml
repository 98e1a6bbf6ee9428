# Runs one worker for every 10 waiting orders, by the latest point of the last ten minutes.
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
    - type: graphite
      metadata:
        serverAddress: http://graphite.monitoring.svc:8080
        query: shop.orders.waiting
        queryTime: -10min
        threshold: "10"
