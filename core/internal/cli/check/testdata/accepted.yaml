apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata:
      name: exported
      creationTimestamp: 2025-01-02T03:04:05Z
      generation: 2
      finalizers: [finalizer.keda.sh]
      managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {}}}]
      labels: null
    spec:
      scaleTargetRef: {name: a}
      maxReplicaCount: 5.0
      fallback: ~
      advanced: {restoreToOriginalReplicaCount: yes}
      triggers:
        - &first
          type: prometheus
          metadata: &common {serverAddress: "http://p:9090", query: up, threshold: "1"}
        - <<: *first
          metadata: {<<: *common, threshold: !!str 2}
    status: {anything: [1]}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthenticationList
items:
  - {metadata: {name: implied}, spec: {podIdentity: {provider: none}}}
---
{apiVersion: http.keda.sh/v1alpha1, kind: HTTPScaledObject, metadata: {name: other}, spec: {hosts: [other.example.com], scaleTargetRef: {name: other, service: other, port: 80}}}
---
{apiVersion: example.com/v1, kind: ScaledObject, metadata: {name: other}}
