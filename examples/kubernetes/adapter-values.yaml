# Values for the prometheus-adapter Helm chart, which serve the metric that hpa.yaml reads.
# The series must carry the labels namespace and pod, as Kubernetes scrape jobs usually arrange.
prometheus:
  url: http://prometheus.monitoring.svc
  port: 9090
rules:
  custom:
    - seriesQuery: tidepool_wanted_workers{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      metricsQuery: sum by (<<.GroupBy>>) (<<.Series>>{<<.LabelMatchers>>})
