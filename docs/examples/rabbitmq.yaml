# Runs one worker for every 10 messages that wait or are being worked on, and none when there are none.
apiVersion: v1
kind: Secret
metadata:
  name: rabbitmq
stringData:
  host: http://scaler:change-me@rabbitmq.queues.svc:15672/shop
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: rabbitmq
spec:
  secretTargetRef:
    - {parameter: host, name: rabbitmq, key: host}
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
    - type: rabbitmq
      metadata:
        queueName: orders
        mode: QueueLength
        value: "10"
      authenticationRef:
        name: rabbitmq
