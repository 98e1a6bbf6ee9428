# Runs one worker for every 10 messages that wait or are being worked on, and none when there are none.
apiVersion: v1
kind: Secret
metadata:
  name: storage
stringData:
  connection: AccountName=shop;AccountKey=Y2hhbmdlLW1l
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: storage
spec:
  secretTargetRef:
    - {parameter: connection, name: storage, key: connection}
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
    - type: azure-queue
      metadata:
        queueName: orders
        queueLength: "10"
      authenticationRef:
        name: storage
