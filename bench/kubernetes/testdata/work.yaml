apiVersion: apps/v1
kind: Deployment
metadata:
  name: work
spec:
  replicas: 1
  selector:
    matchLabels: {app: work}
  template:
    metadata:
      labels: {app: work}
    spec:
      nodeName: stand-in # a pod on a node is left terminating until its kubelet has stopped it
      containers:
        - {name: worker, image: none}
