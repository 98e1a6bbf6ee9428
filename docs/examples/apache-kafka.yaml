# Runs one worker for every 10 messages that the group has not read in two topics.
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
    - type: apache-kafka
      metadata:
        bootstrapServers: kafka.queues.svc:9092
        consumerGroup: workers
        topic: orders,refunds
        lagThreshold: "10"
        offsetResetPolicy: earliest
