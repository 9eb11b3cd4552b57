package cluster

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// A namespace keeps the pods and the HPAs of one, for all the targets in it.
type namespace struct{ pods, hpas *watch }

func (c *Cluster) namespace(ctx context.Context, name string) *namespace {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.namespaces[name] == nil {
		c.namespaces[name] = &namespace{
			pods: c.watch(ctx, c.core, name, "pods", new(corev1.Pod), trimPod, podKeys),
			hpas: c.watch(ctx, c.autoscaling, name, "horizontalpodautoscalers", new(autoscalingv1.HorizontalPodAutoscaler), nil, hpaKeys),
		}
	}
	return c.namespaces[name]
}

// A watch is an informer with one index.
type watch struct {
	cache.SharedIndexInformer
	resource string
	failure  atomic.Pointer[error] // the latest
}

const indexName = "keys"

func (c *Cluster) watch(ctx context.Context, client cache.Getter, namespace, resource string, kind runtime.Object, trim cache.TransformFunc, keys cache.IndexFunc) *watch {
	list := cache.NewListWatchFromClient(client, resource, namespace, fields.Everything())
	w := &watch{SharedIndexInformer: cache.NewSharedIndexInformer(list, kind, 0, cache.Indexers{indexName: keys}), resource: resource}
	// These fail only once the informer runs.
	_ = w.SetTransform(trim)
	_ = w.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { w.failure.Store(&err) })
	c.watching.Go(func() { w.RunWithContext(ctx) })
	return w
}

// await returns once the objects have been listed, or that has failed.
func (w *watch) await(ctx context.Context) error {
	const poll = 20 * time.Millisecond
	for !w.HasSynced() {
		if err := w.failure.Load(); err != nil {
			return fmt.Errorf("watching %s: %w", w.resource, *err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("watching %s: %w", w.resource, ctx.Err())
		case <-time.After(poll):
		}
	}
	return nil
}

func (w *watch) find(key string) []any {
	found, _ := w.GetIndexer().ByIndex(indexName, key) // fails only for an unknown index
	return found
}

// A Pod is one that is ready.
type Pod struct {
	UID types.UID
	// Took is from its creation until it last became ready.
	Took time.Duration
	// Restarted says that a container was, so Took is not that of a normal start.
	Restarted bool
}

// A trimmedPod is all that is kept of a pod, of which a namespace may have thousands.
type trimmedPod struct {
	metav1.ObjectMeta
	ready *Pod
}

func trimPod(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil // trimmed already
	}
	trimmed := &trimmedPod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion}}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil {
			trimmed.Labels = pod.Labels
			trimmed.ready = &Pod{UID: pod.UID, Took: condition.LastTransitionTime.Sub(pod.CreationTimestamp.Time)}
			for _, container := range pod.Status.ContainerStatuses {
				trimmed.ready.Restarted = trimmed.ready.Restarted || container.RestartCount > 0
			}
		}
	}
	return trimmed, nil
}

func podKeys(object any) (keys []string, _ error) {
	for name, value := range object.(*trimmedPod).Labels {
		keys = append(keys, name+"="+value)
	}
	return keys, nil
}

// readyPods leaves out pods that are terminating.
func (n *namespace) readyPods(selector labels.Selector) (pods []Pod) {
	var candidates []any
	indexed := false
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if value, exact := selector.RequiresExactMatch(r.Key()); exact {
			if found := n.pods.find(r.Key() + "=" + value); !indexed || len(found) < len(candidates) {
				candidates, indexed = found, true
			}
		}
	}
	if !indexed {
		candidates = n.pods.GetStore().List()
	}
	for _, object := range candidates {
		if pod := object.(*trimmedPod); pod.ready != nil && selector.Matches(labels.Set(pod.Labels)) {
			pods = append(pods, *pod.ready)
		}
	}
	return pods
}

func hpaKeys(object any) ([]string, error) {
	target := object.(*autoscalingv1.HorizontalPodAutoscaler).Spec.ScaleTargetRef
	return []string{hpaKey(target.Kind, target.Name)}, nil
}

// hpaKey leaves out the API group, which an HPA need not state.
func hpaKey(kind, name string) string { return kind + "/" + name }

// hpaOf returns the name of an HPA that scales the object, or "".
func (n *namespace) hpaOf(kind, name string) string {
	for _, object := range n.hpas.find(hpaKey(kind, name)) {
		return object.(*autoscalingv1.HorizontalPodAutoscaler).Name
	}
	return ""
}
