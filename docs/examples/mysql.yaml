# Runs one worker for every 10 unfinished jobs, and none when there are none.
apiVersion: v1
kind: Secret
metadata:
  name: mysql
stringData:
  connectionString: scaler:change-me@tcp(mysql.databases.svc:3306)/shop
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: mysql
spec:
  secretTargetRef:
    - {parameter: connectionString, name: mysql, key: connectionString}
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
    - type: mysql
      metadata:
        query: SELECT COUNT(*) FROM jobs WHERE state IN ('queued', 'running')
        queryValue: "10"
      authenticationRef:
        name: mysql
