apiVersion: eventing.keda.sh/v1alpha1
kind: CloudEventSource
metadata:
  name: burst
spec:
  destination:
    http:
      uri: http://localhost:8080
  eventSubscription:
    includedEventTypes:
      - keda.workload.scaling.maxreplicas.v1
      - keda.workload.scaling.scalein.v1
      - keda.workload.scaletozero.v1
