# Scales a Deployment of examples/server with a plain HorizontalPodAutoscaler.
# Use this or keda.yaml, not both. It needs the custom metrics API, which
# prometheus-adapter serves with the rule in adapter-values.yaml. See docs/kubernetes.md.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: work
  namespace: default
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: work
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: Pods
      pods:
        metric:
          name: tidepool_wanted_workers
          selector:
            matchLabels:
              pool: work
        target:
          type: AverageValue
          averageValue: "8" # Config.Max; with less, a pool held by its ceiling could ask for replicas
