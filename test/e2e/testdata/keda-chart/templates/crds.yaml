{{- if .Values.crds.install }}
{{- range list "ScaledObject" "ScaledJob" "TriggerAuthentication" "ClusterTriggerAuthentication" "CloudEventSource" "ClusterCloudEventSource" }}
{{- $group := ternary "eventing.keda.sh" "keda.sh" (contains "CloudEvent" .) }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower . }}s.{{ $group }}
spec:
  group: {{ $group }}
  scope: {{ ternary "Cluster" "Namespaced" (hasPrefix "Cluster" .) }}
  names: {kind: {{ . }}, plural: {{ lower . }}s}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}
{{- end }}
