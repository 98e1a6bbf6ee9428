{{- $name := include "bellows.name" . }}
{{- if not .Values.certManager.enabled }}
# The core fills it. It is here so that uninstalling removes the key.
apiVersion: v1
kind: Secret
metadata:
  {{- include "bellows.metadata" (list . "-tls") | nindent 2 }}
type: Opaque
{{- else }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "bellows.metadata" (list . "") | nindent 2 }}
spec:
  secretName: {{ $name }}-issued
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "name" (printf "%s-ca" $name)) | toJson }}
{{- if not .Values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "bellows.metadata" (list . "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
# A CA that keeps its key lets pods and API servers learn of a renewal in either order.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "bellows.metadata" (list . "-ca") | nindent 2 }}
spec:
  secretName: {{ $name }}-ca
  isCA: true
  commonName: bellows-ca
  duration: 87600h0m0s
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "bellows.metadata" (list . "-ca") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
{{- end }}
{{- end }}
