# Runs one worker for every 10 messages that the consumer has yet to receive or acknowledge.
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
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats-headless.queues.svc:8222
        account: $G
        stream: orders
        consumer: workers
        lagThreshold: "10"
