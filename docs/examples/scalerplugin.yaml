# A scaler that runs in a Deployment of its own, reached with mutual TLS. The
# Secret is in Bellows' namespace, and has the keys ca.crt, tls.crt and tls.key.
apiVersion: bellows.dev/v1alpha1
kind: ScalerPlugin
metadata:
  name: tickets
spec:
  address: tickets-scaler.scalers.svc:9000
  tls:
    secretName: tickets-client
