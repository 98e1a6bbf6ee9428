# Runs one worker for every 2 pods of the frontend, and none when it has none.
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
    - type: kubernetes-workload
      metadata:
        podSelector: app=frontend
        value: "2"
