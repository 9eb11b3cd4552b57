# Lets the scaler size the workloads of one namespace. Apply it to each:
#   kubectl -n NAMESPACE apply -f access.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tidepool-scaler
rules:
  # For another kind, add its group and its scale here. To allow only some objects, add resourceNames.
  # While every workload has observeOnly, update is not needed, nor are events.
  - apiGroups: [apps]
    resources: [deployments/scale, statefulsets/scale]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidepool-scaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidepool-scaler}
subjects:
  - {kind: ServiceAccount, name: scaler, namespace: tidepool}
