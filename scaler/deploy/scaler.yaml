# The scaler itself. Set the image and the file in the ConfigMap, and apply access.yaml too.
# See docs/kubernetes.md.
apiVersion: v1
kind: Namespace
metadata:
  name: tidepool
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: scaler
  namespace: tidepool
data:
  # It is read at start. After a change: kubectl -n tidepool rollout restart deployment/scaler
  scaler.yaml: |
    prometheus: http://prometheus.monitoring.svc:9090
    workloads:
      - name: worker
        namespace: default
        preset: celery
        selector: job="celery-exporter"
        slots: 8
        maxReplicas: 20
        targetWait: 2s
        observeOnly: true
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: scaler
  namespace: tidepool
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: scaler-lease
  namespace: tidepool
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # cannot be limited by name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [scaler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: scaler-lease
  namespace: tidepool
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: scaler-lease}
subjects:
  - {kind: ServiceAccount, name: scaler, namespace: tidepool}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scaler
  namespace: tidepool
spec:
  replicas: 1 # a second takes over sooner, and doubles the queries
  selector:
    matchLabels: {app: tidepool-scaler}
  template:
    metadata:
      labels: {app: tidepool-scaler}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: scaler
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scaler
          image: registry.example/tidepool-scaler # build it from scaler/Dockerfile
          args: [run, /etc/scaler/scaler.yaml, "--listen=:8080", --lease=tidepool/scaler]
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/scaler, readOnly: true}
      volumes:
        - name: config
          configMap: {name: scaler}
