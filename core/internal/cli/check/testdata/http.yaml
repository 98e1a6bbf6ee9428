{apiVersion: v1, kind: Service, metadata: {name: storefront}, spec: {ports: [{name: http, port: 80, targetPort: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: elsewhere}, spec: {type: ExternalName, externalName: web.other}}
---
apiVersion: http.keda.sh/v1beta1
kind: InterceptorRoute
metadata: {name: storefront}
spec:
  target:
    service: storefront
    port: 8080 #error: has no such port
  rules:
    - hosts:
        - "*.example.com"
        - https://example.com #error: matches no request
        - "*" #warning: http.catchAllNamespaces
        - "*.com." #warning: http.catchAllNamespaces
    - paths: [{value: /api}] #warning: http.catchAllNamespaces
  scalingMetric: {} #error: set concurrency, requestRate or both
  timeouts:
    readiness: soon #error: is not in a valid form
  coldStart:
    overflow: Placeholder #error: there is none
    fallback:
      service: {name: elsewhere, port: 80} #error: of type ExternalName
---
apiVersion: http.keda.sh/v1alpha1
kind: HTTPScaledObject
metadata: {name: older}
spec: #warning: http.catchAllNamespaces
  scaleTargetRef: {name: app, service: storefrond, port: 80, portName: http} #error: exactly one of port and portName #warning: did you mean "storefront"
  replicas: {min: 5, max: 2} #error: is above replicas.max
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: storefront}
spec:
  scaleTargetRef: {name: storefront}
  triggers:
    - type: external-push
      metadata:
        scalerAddress: bellows-http-scaler.bellows:9090
        interceptorRoute: storefronts #warning: did you mean "storefront"
