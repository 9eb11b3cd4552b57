// Package kubernetes tests the scaler against a real control plane and a real Prometheus, on loopback.
//
// There is no container runtime, so a stand-in for the kubelet runs a worker process for each pod.
// It needs etcd, kube-apiserver and kube-controller-manager on the PATH: see .ci/run.
package kubernetes
