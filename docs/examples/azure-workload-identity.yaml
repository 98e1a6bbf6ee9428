# Lends the Azure identity of Bellows for one storage account, and runs one worker for every 10 messages.
apiVersion: keda.sh/v1alpha1
kind: ClusterTriggerAuthentication
metadata:
  name: azure
  annotations:
    bellows.dev/allowed-hosts: shop.queue.core.windows.net
spec:
  podIdentity:
    provider: azure-workload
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
        accountName: shop
        queueName: orders
        queueLength: "10"
      authenticationRef:
        kind: ClusterTriggerAuthentication
        name: azure
