# Runs one worker for every 10 items in the list, and none when it is empty.
apiVersion: v1
kind: Secret
metadata:
  name: redis
stringData:
  password: change-me
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: redis
spec:
  secretTargetRef:
    - {parameter: password, name: redis, key: password}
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
    - type: redis-cluster
      metadata:
        addresses: redis-0.redis.queues.svc:6379,redis-1.redis.queues.svc:6379
        listName: orders
        listLength: "10"
      authenticationRef:
        name: redis
