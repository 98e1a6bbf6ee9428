# A bearer token from Vault, read with the Kubernetes login of a ServiceAccount in this namespace.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: prometheus
spec:
  hashiCorpVault:
    address: https://vault.example.com:8200
    authentication: kubernetes
    mount: kubernetes
    role: autoscaler
    credential: {serviceAccountName: vault-reader}
    secrets:
      - {parameter: bearerToken, path: secret/data/prometheus, key: token}
---
# Bellows needs the right to request this account's token: see tokenServiceAccounts in the chart.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vault-reader
---
# Only for a Vault that has no reviewer token of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vault-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
  - {kind: ServiceAccount, name: vault-reader, namespace: default}
