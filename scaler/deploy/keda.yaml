# Optional: KEDA sets the replicas that the scaler wants, for a workload with observeOnly.
# Prometheus must scrape the scaler.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  namespace: default
spec:
  scaleTargetRef:
    name: worker
  minReplicaCount: 1
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: # the scaler has smoothed the number already, and timed it
        scaleDown:
          stabilizationWindowSeconds: 0
        scaleUp:
          policies:
            - {type: Pods, value: 20, periodSeconds: 15}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: max(tidepool_scaler_wanted_replicas{workload="default/worker"})
        threshold: "1"
        ignoreNullValues: "false" # a failed scrape must not read as no load
