{{- /* These are templates, because Helm never upgrades what is in a chart's crds folder. */}}
{{- if .Values.crds }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- /* Deleting a definition would delete its objects, and with them their HPAs and running Jobs. */}}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ = set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
