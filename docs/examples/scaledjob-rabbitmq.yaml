apiVersion: v1
kind: Secret
metadata:
  name: rabbitmq
stringData:
  # The worker takes messages over AMQP. Bellows counts them through the management API.
  amqp: amqp://user:replace-me@rabbitmq.default.svc:5672/%2F
  management: http://user:replace-me@rabbitmq.default.svc:15672/%2F
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: rabbitmq
spec:
  secretTargetRef:
    - {parameter: host, name: rabbitmq, key: management}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: orders
spec:
  pollingInterval: 5
  maxReplicaCount: 4
  scalingStrategy:
    strategy: exact
  triggers:
    - type: rabbitmq
      metadata: {queueName: orders, mode: QueueLength, value: "1"}
      authenticationRef: {name: rabbitmq}
  jobTargetRef:
    backoffLimit: 2
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: worker
            image: registry.example.com/queueworker
            args: [work, 10s]
            env:
              - {name: QUEUE, value: orders}
              - name: RABBITMQ_URL
                valueFrom:
                  secretKeyRef: {name: rabbitmq, key: amqp}
