# Runs one worker for every 10 unfinished jobs, and none when there are none.
apiVersion: v1
kind: Secret
metadata:
  name: postgresql
stringData:
  connection: postgresql://scaler:change-me@postgresql.databases.svc:5432/shop
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: postgresql
spec:
  secretTargetRef:
    - {parameter: connection, name: postgresql, key: connection}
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
    - type: postgresql
      metadata:
        query: SELECT COUNT(*) FROM jobs WHERE state IN ('queued', 'running')
        targetQueryValue: "10"
      authenticationRef:
        name: postgresql
