package cluster

import (
	"context"
	"fmt"
	"path"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tidepool/tidepool/scaler/internal/config"
)

// writeTries is how often a write is tried. An object's version changes with its status, so conflicts are usual while pods start.
const writeTries = 4

// A Target is an object with a scale subresource. It is not safe for concurrent use.
type Target struct {
	ref       config.Target
	cluster   *Cluster
	namespace *namespace
	path      string               // of its scale, once that has been found
	scale     *autoscalingv1.Scale // as last read
}

// Target returns the object that ref names, and watches its namespace until ctx ends.
func (c *Cluster) Target(ctx context.Context, ref config.Target) *Target {
	return &Target{ref: ref, cluster: c, namespace: c.namespace(ctx, ref.Namespace)}
}

// A State is a target at one instant.
type State struct {
	Replicas int // asked for
	Ready    []Pod
	// HPA is the name of one that scales the target, or "".
	HPA string
}

// Look reads the target's state.
func (t *Target) Look(ctx context.Context) (State, error) {
	if err := t.read(ctx); err != nil {
		return State{}, err
	}
	selector, err := labels.Parse(t.scale.Status.Selector)
	if err != nil || selector.Empty() {
		return State{}, fmt.Errorf("the scale of this %s has the selector %q, so its pods cannot be found", t.ref.Kind, t.scale.Status.Selector)
	}
	for _, w := range []*watch{t.namespace.pods, t.namespace.hpas} {
		if err := w.await(ctx); err != nil {
			return State{}, err
		}
	}
	return State{Replicas: int(t.scale.Spec.Replicas), Ready: t.namespace.readyPods(selector), HPA: t.namespace.hpaOf(t.ref.Kind, t.ref.Name)}, nil
}

func (t *Target) read(ctx context.Context) (err error) {
	if t.path == "" {
		if t.path, err = t.discover(ctx); err != nil {
			return err
		}
	}
	scale := new(autoscalingv1.Scale)
	if err := t.cluster.autoscaling.Get().AbsPath(t.path).Do(ctx).Into(scale); err != nil {
		return fmt.Errorf("reading the scale: %w", err)
	}
	t.scale = scale
	return nil
}

// discover returns the path of the target's scale.
func (t *Target) discover(ctx context.Context) (string, error) {
	group := path.Join("/apis", t.ref.APIVersion)
	if !strings.Contains(t.ref.APIVersion, "/") {
		group = path.Join("/api", t.ref.APIVersion)
	}
	var list metav1.APIResourceList
	if err := t.cluster.core.Get().AbsPath(group).Do(ctx).Into(&list); err != nil {
		return "", fmt.Errorf("looking up %s: %w", t.ref.APIVersion, err)
	}
	kinds := map[string]string{}
	for _, r := range list.APIResources {
		kinds[r.Name] = r.Kind
	}
	for resource, kind := range kinds {
		if kind == t.ref.Kind && kinds[resource+"/scale"] != "" {
			return path.Join(group, "namespaces", t.ref.Namespace, resource, t.ref.Name, "scale"), nil
		}
	}
	return "", fmt.Errorf("%s has no kind %q with a scale subresource", t.ref.APIVersion, t.ref.Kind)
}

// Scale sets the replicas, unless someone else has changed them since [Target.Look].
func (t *Target) Scale(ctx context.Context, replicas int) error {
	return t.write(ctx, int32(replicas), metav1.UpdateOptions{})
}

// TryScale returns the error that [Target.Scale] would, and changes nothing.
func (t *Target) TryScale(ctx context.Context) error {
	return t.write(ctx, t.scale.Spec.Replicas, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
}

func (t *Target) write(ctx context.Context, replicas int32, options metav1.UpdateOptions) error {
	seen := t.scale.Spec.Replicas
	for try := 1; ; try++ {
		scale := t.scale.DeepCopy()
		scale.Spec.Replicas = replicas
		err := t.cluster.autoscaling.Put().AbsPath(t.path).VersionedParams(&options, metav1.ParameterCodec).Body(scale).Do(ctx).Error()
		if err == nil {
			return nil
		}
		if !apierrors.IsConflict(err) || try == writeTries || t.read(ctx) != nil || t.scale.Spec.Replicas != seen {
			return fmt.Errorf("setting the replicas: %w", err)
		}
	}
}

// Record adds an event to the target. Its kind is [corev1.EventTypeNormal] or [corev1.EventTypeWarning].
func (t *Target) Record(ctx context.Context, kind, reason, message string) error {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: t.ref.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: t.ref.APIVersion, Kind: t.ref.Kind, Namespace: t.ref.Namespace, Name: t.ref.Name},
		Type:           kind, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: component},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if t.scale != nil {
		event.InvolvedObject.UID = t.scale.UID // kubectl describe finds events by it
	}
	return t.cluster.core.Post().Namespace(t.ref.Namespace).Resource("events").Body(event).Do(ctx).Error()
}
