# Runs one worker for every 10 messages that wait or are being worked on, and none when there are none.
apiVersion: v1
kind: Secret
metadata:
  name: aws
stringData:
  id: AKIAIOSFODNN7EXAMPLE
  secret: change-me
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: aws
spec:
  secretTargetRef:
    - {parameter: awsAccessKeyID, name: aws, key: id}
    - {parameter: awsSecretAccessKey, name: aws, key: secret}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef:
    name: worker
  pollingInterval: 5
  cooldownPeriod: 120
  maxReplicaCount: 20
  triggers:
    - type: aws-sqs-queue
      metadata:
        queueURL: https://sqs.eu-west-1.amazonaws.com/123456789012/orders
        awsRegion: eu-west-1
        queueLength: "10"
      authenticationRef:
        name: aws
