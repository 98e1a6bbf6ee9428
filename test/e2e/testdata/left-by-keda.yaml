# What a running KEDA has made of a user's objects.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: web
  finalizers: [finalizer.keda.sh]
  labels: {scaledobject.keda.sh/name: web}
spec:
  scaleTargetRef: {name: web}
  pollingInterval: 1
  advanced: {scalingModifiers: {}}
  triggers: [{type: prometheus, metadata: {serverAddress: $SOURCE, query: web, threshold: "10"}}]
status:
  scaleTargetKind: apps/v1.Deployment
  scaleTargetGVKR: {group: apps, version: v1, kind: Deployment, resource: deployments}
  originalReplicaCount: 1
  lastActiveTime: $NOW
  externalMetricNames: [s0-prometheus]
  hpaName: keda-hpa-web
  triggersTypes: prometheus
  authenticationsTypes: ""
  conditions:
    - {type: Ready, status: "True", reason: ScaledObjectReady}
    - {type: Active, status: "True", reason: ScalerActive}
    - {type: Fallback, status: "False", reason: NoFallbackFound}
    - {type: Paused, status: Unknown}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: keda-hpa-web
  labels:
    app.kubernetes.io/managed-by: keda-operator
    app.kubernetes.io/name: keda-hpa-web
    app.kubernetes.io/part-of: web
    app.kubernetes.io/version: 2.21.0
    scaledobject.keda.sh/name: web
  ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: web, uid: $OWNER, controller: true, blockOwnerDeletion: true}]
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 1
  maxReplicas: 100
  metrics:
    - type: External
      external:
        metric: {name: s0-prometheus, selector: {matchLabels: {scaledobject.keda.sh/name: web}}}
        target: {type: AverageValue, averageValue: "10"}
---
# Its work has ended, and its cooldown has not.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: cooling
  finalizers: [finalizer.keda.sh]
  labels: {scaledobject.keda.sh/name: cooling}
spec:
  scaleTargetRef: {name: cooling}
  pollingInterval: 1
  cooldownPeriod: 3600
  triggers: [{type: prometheus, metadata: {serverAddress: $SOURCE, query: cooling, threshold: "10"}}]
status:
  lastActiveTime: $NOW
  conditions:
    - {type: Ready, status: "True", reason: ScaledObjectReady}
    - {type: Active, status: "False", reason: ScalerCooldown}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: encode
  finalizers: [finalizer.keda.sh]
spec:
  pollingInterval: 1
  jobTargetRef:
    template:
      spec:
        containers: [{name: worker, image: "worker:1"}]
  triggers: [{type: prometheus, metadata: {serverAddress: $SOURCE, query: encode, threshold: "10"}}]
status:
  lastActiveTime: $NOW
  conditions:
    - {type: Ready, status: "True", reason: ScaledJobReady}
    - {type: Active, status: "True", reason: ScalerActive}
---
apiVersion: batch/v1
kind: Job
metadata:
  generateName: encode-
  labels: {scaledjob.keda.sh/name: encode, app.kubernetes.io/managed-by: keda-operator}
  annotations: {scaledjob.keda.sh/generation: "1"}
  ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, name: encode, uid: $OWNER, controller: true, blockOwnerDeletion: true}]
spec:
  template:
    metadata: {labels: {scaledjob.keda.sh/name: encode}}
    spec:
      restartPolicy: OnFailure
      containers: [{name: worker, image: "worker:1"}]
