# Runs one worker for every 10 tasks in a reply such as {"queues": [{"name": "mail", "tasks": 30}]}.
apiVersion: v1
kind: Secret
metadata:
  name: stats
stringData:
  token: change-me
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: stats
spec:
  secretTargetRef:
    - {parameter: token, name: stats, key: token}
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
    - type: metrics-api
      metadata:
        url: http://api.shop.svc:8080/stats
        valueLocation: queues.#(name=="mail").tasks
        targetValue: "10"
        authModes: bearer
      authenticationRef:
        name: stats
