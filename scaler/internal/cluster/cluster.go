// Package cluster is all that the scaler asks of Kubernetes.
//
// It uses client-go's REST client and informers with three API groups. The
// generated clientset, which client-go's leader election and event recorder
// import, would compile four times as many Kubernetes packages.
package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"sync"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// component names the scaler to the API server, and in events.
const component = "tidepool-scaler"

// ErrNoCluster means that no kubeconfig was given, and the program is not in a pod.
var ErrNoCluster = errors.New("this is not a pod, so name the cluster with --kubeconfig")

// A Cluster is safe for concurrent use.
type Cluster struct {
	core, autoscaling, coordination *rest.RESTClient

	mu         sync.Mutex
	namespaces map[string]*namespace
	watching   sync.WaitGroup
}

// Connect returns the cluster of a kubeconfig file or, given none, the one that
// the program runs in. It sends nothing yet. It does not look for ~/.kube/config,
// since a program that changes replicas must not pick a cluster by accident.
func Connect(kubeconfig string) (*Cluster, error) {
	cfg, err := restConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	return New(cfg)
}

// New returns the cluster that cfg names. It changes cfg.
func New(cfg *rest.Config) (*Cluster, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), autoscalingv1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	cfg.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	cfg.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	cfg.UserAgent = component
	cfg.QPS = -1 // the daemon bounds its requests in flight, and the lease must not queue behind them
	transport, err := rest.HTTPClientFor(cfg)
	if err != nil {
		return nil, err
	}
	core, coreErr := client(*cfg, transport, "/api", corev1.SchemeGroupVersion)
	autoscaling, autoscalingErr := client(*cfg, transport, "/apis", autoscalingv1.SchemeGroupVersion)
	coordination, coordinationErr := client(*cfg, transport, "/apis", coordinationv1.SchemeGroupVersion)
	c := &Cluster{core: core, autoscaling: autoscaling, coordination: coordination, namespaces: map[string]*namespace{}}
	return c, errors.Join(coreErr, autoscalingErr, coordinationErr)
}

func restConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		cfg, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			err = ErrNoCluster
		}
		return cfg, err
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	cfg, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig %s: %w", kubeconfig, err)
	}
	return cfg, nil
}

func client(cfg rest.Config, transport *http.Client, path string, version schema.GroupVersion) (*rest.RESTClient, error) {
	cfg.APIPath, cfg.GroupVersion = path, &version
	return rest.RESTClientForConfigAndClient(&cfg, transport)
}

// Wait waits for the watches to end, which they do with the context that [Cluster.Target] was given.
func (c *Cluster) Wait() { c.watching.Wait() }
