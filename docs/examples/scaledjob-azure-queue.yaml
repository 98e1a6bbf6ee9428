apiVersion: v1
kind: Secret
metadata:
  name: storage
stringData:
  connection: DefaultEndpointsProtocol=https;AccountName=example;AccountKey=replace-me;EndpointSuffix=core.windows.net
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
    - type: azure-queue
      metadata:
        queueName: orders
        queueLength: "1"
        queueLengthStrategy: visibleonly
        # Bellows logs in with the worker's own variable.
        connectionFromEnv: AZURE_STORAGE_CONNECTION_STRING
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
              - name: AZURE_STORAGE_CONNECTION_STRING
                valueFrom:
                  secretKeyRef: {name: storage, key: connection}
