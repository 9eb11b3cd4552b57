# Scales a Deployment of examples/server with KEDA: replicas = ceil(query / threshold).
# Prometheus must scrape /metrics on every pod, and add the label namespace. See docs/kubernetes.md.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: work
  namespace: default
spec:
  scaleTargetRef:
    name: work
  minReplicaCount: 1 # the pods serve the metric, so none could ask for the first
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: sum(tidepool_wanted_workers{namespace="default",pool="work"})
        threshold: "8" # Config.Max; with less, a pool held by its ceiling could ask for replicas
        ignoreNullValues: "false" # a failed scrape must not read as no load
