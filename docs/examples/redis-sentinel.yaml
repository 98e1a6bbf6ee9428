# Runs one worker for every 10 items in the list, and none when it is empty.
apiVersion: v1
kind: Secret
metadata:
  name: redis
stringData:
  password: change-me
  sentinelPassword: replace-me
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: redis
spec:
  secretTargetRef:
    - {parameter: password, name: redis, key: password}
    - {parameter: sentinelPassword, name: redis, key: sentinelPassword}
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
    - type: redis-sentinel
      metadata:
        addresses: redis-0.redis.queues.svc:26379,redis-1.redis.queues.svc:26379
        sentinelMaster: main
        listName: orders
        listLength: "10"
      authenticationRef:
        name: redis
