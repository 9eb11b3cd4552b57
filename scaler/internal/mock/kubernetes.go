// Package mock has stand-ins for the API server and Prometheus, for tests in virtual
// time and for the benchmark. Package bench/kubernetes tests against the real ones.
package mock

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// Kubernetes is an API server with Deployments in the namespace "default", whose pods become ready by themselves.
type Kubernetes struct {
	// StartDelay is how long a new pod takes. Set it before serving.
	StartDelay time.Duration

	mux http.ServeMux

	mu          sync.Mutex
	version     int
	deployments map[string]*deployment
	changes     map[string][]change // by resource, from the beginning
	changed     chan struct{}       // closed at the next change
	events      []corev1.Event
	lease       *coordinationv1.Lease
}

type deployment struct {
	version int
	pods    []*corev1.Pod
}

type change struct {
	Type   watch.EventType `json:"type"`
	Object any             `json:"object"`
}

// NewKubernetes returns a cluster with nothing in it.
func NewKubernetes() *Kubernetes {
	k := &Kubernetes{deployments: map[string]*deployment{}, changes: map[string][]change{}, changed: make(chan struct{})}
	const scale, leases = "/apis/apps/v1/namespaces/default/deployments/{name}/scale", "/apis/coordination.k8s.io/v1/namespaces/default/leases"
	for pattern, answer := range map[string]func(*http.Request) (any, *apierrors.StatusError){
		"GET /apis/apps/v1":                      discover,
		"GET " + scale:                           k.getScaleLocked,
		"PUT " + scale:                           k.putScaleLocked,
		"POST /api/v1/namespaces/default/events": k.postEventLocked,
		leases:                                   k.leaseLocked,
		leases + "/{name}":                       k.leaseLocked,
	} {
		k.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			k.mu.Lock()
			object, failure := answer(r)
			k.mu.Unlock()
			w.Header().Set("Content-Type", "application/json")
			if failure != nil {
				Refuse(w, failure)
				return
			}
			_ = json.NewEncoder(w).Encode(object)
		})
	}
	k.mux.HandleFunc("GET /api/v1/namespaces/default/pods", k.watcher("pods", "v1", "Pod"))
	k.mux.HandleFunc("GET /apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers", k.watcher("hpas", "autoscaling/v1", "HorizontalPodAutoscaler"))
	return k
}

// Refuse answers as the API server does with an error.
func Refuse(w http.ResponseWriter, failure *apierrors.StatusError) {
	status := failure.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

func (k *Kubernetes) ServeHTTP(w http.ResponseWriter, r *http.Request) { k.mux.ServeHTTP(w, r) }

// Set makes or scales a Deployment, as a person would. New pods are ready at once, and say that they took StartDelay.
func (k *Kubernetes) Set(name string, replicas int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.deployments[name] == nil {
		k.deployments[name] = new(deployment)
	}
	k.scaleLocked(name, replicas, true)
}

// Replicas returns how many pods a Deployment has, and how many of them are ready.
func (k *Kubernetes) Replicas(name string) (all, ready int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, pod := range k.deployments[name].pods {
		ready += len(pod.Status.Conditions)
	}
	return len(k.deployments[name].pods), ready
}

// SetHPA adds or deletes an HPA for a Deployment.
func (k *Kubernetes) SetHPA(name string, how watch.EventType) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.announceLocked("hpas", how, &autoscalingv1.HorizontalPodAutoscaler{
		TypeMeta:   metav1.TypeMeta{APIVersion: "autoscaling/v1", Kind: "HorizontalPodAutoscaler"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name + "-hpa", ResourceVersion: strconv.Itoa(k.version + 1)},
		Spec:       autoscalingv1.HorizontalPodAutoscalerSpec{ScaleTargetRef: autoscalingv1.CrossVersionObjectReference{Kind: "Deployment", Name: name}},
	})
}

// Events returns the messages of the events of one type.
func (k *Kubernetes) Events(kind string) (messages []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range k.events {
		if e.Type == kind {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

func (k *Kubernetes) scaleLocked(name string, replicas int, atOnce bool) {
	d := k.deployments[name]
	for d.version++; len(d.pods) > replicas; d.pods = d.pods[:len(d.pods)-1] {
		k.announcePodLocked(watch.Deleted, d.pods[len(d.pods)-1])
	}
	for len(d.pods) < replicas {
		pod := newPod(name, k.version)
		d.pods = append(d.pods, pod)
		becomeReady := func() {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
		}
		if atOnce {
			pod.CreationTimestamp.Time = time.Now().Add(-k.StartDelay)
			becomeReady()
		} else {
			time.AfterFunc(k.StartDelay, func() {
				k.mu.Lock()
				defer k.mu.Unlock()
				if slices.Contains(d.pods, pod) {
					becomeReady()
					k.announcePodLocked(watch.Modified, pod)
				}
			})
		}
		k.announcePodLocked(watch.Added, pod)
	}
}

// newPod is about 6 KB of JSON, as real ones are.
func newPod(deployment string, serial int) *corev1.Pod {
	name := fmt.Sprintf("%s-%d", deployment, serial)
	container := corev1.Container{Name: "worker", Image: "worker:1"}
	for i := range 60 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("x", 64)})
	}
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: name, UID: types.UID(name), CreationTimestamp: metav1.Now(),
			Labels: map[string]string{"app": deployment, "component": "worker", "pod-template-hash": "5d8f7c9b6"},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{container}},
	}
}

func (k *Kubernetes) announcePodLocked(how watch.EventType, pod *corev1.Pod) {
	pod.ResourceVersion = strconv.Itoa(k.version + 1)
	k.announceLocked("pods", how, new(*pod))
}

func (k *Kubernetes) announceLocked(resource string, how watch.EventType, object any) {
	k.version++
	k.changes[resource] = append(k.changes[resource], change{how, object})
	close(k.changed)
	k.changed = make(chan struct{})
}

// watcher streams every change from the beginning, and marks where the present is.
func (k *Kubernetes) watcher(resource, apiVersion, kind string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("sendInitialEvents") != "true" { // so the client begins again, and asks for them
			Refuse(w, apierrors.NewResourceExpired("only whole watches are served"))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		for sent, begun := 0, false; ; begun = true {
			k.mu.Lock()
			changes, changed, version := k.changes[resource][sent:], k.changed, k.version
			k.mu.Unlock()
			for _, c := range changes {
				_ = encoder.Encode(c)
			}
			if sent += len(changes); !begun {
				_ = encoder.Encode(change{watch.Bookmark, metav1.PartialObjectMetadata{
					TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: kind},
					ObjectMeta: metav1.ObjectMeta{ResourceVersion: strconv.Itoa(version + 1), Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}},
				}})
			}
			_ = http.NewResponseController(w).Flush()
			select {
			case <-changed:
			case <-r.Context().Done():
				return
			}
		}
	}
}

func discover(*http.Request) (any, *apierrors.StatusError) {
	return metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
		APIResources: []metav1.APIResource{
			{Name: "deployments", Kind: "Deployment"}, {Name: "deployments/scale", Kind: "Scale"}, {Name: "daemonsets", Kind: "DaemonSet"},
		},
	}, nil
}

func (k *Kubernetes) getScaleLocked(r *http.Request) (any, *apierrors.StatusError) {
	name := r.PathValue("name")
	d := k.deployments[name]
	if d == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: "deployments"}, name)
	}
	return autoscalingv1.Scale{
		TypeMeta:   metav1.TypeMeta{APIVersion: "autoscaling/v1", Kind: "Scale"},
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: strconv.Itoa(d.version)},
		Spec:       autoscalingv1.ScaleSpec{Replicas: int32(len(d.pods))},
		Status:     autoscalingv1.ScaleStatus{Selector: "app=" + name + ",component=worker"},
	}, nil
}

// Conflict is the answer to a write of an old version.
func Conflict() *apierrors.StatusError {
	return apierrors.NewConflict(schema.GroupResource{}, "object", errors.New("it has been modified"))
}

func (k *Kubernetes) putScaleLocked(r *http.Request) (any, *apierrors.StatusError) {
	var scale autoscalingv1.Scale
	if json.NewDecoder(r.Body).Decode(&scale) != nil || scale.ResourceVersion != strconv.Itoa(k.deployments[scale.Name].version) {
		return nil, Conflict()
	}
	if r.FormValue("dryRun") == "" {
		k.scaleLocked(scale.Name, int(scale.Spec.Replicas), false)
	}
	return k.getScaleLocked(r)
}

func (k *Kubernetes) postEventLocked(r *http.Request) (any, *apierrors.StatusError) {
	var event corev1.Event
	if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	k.events = append(k.events, event)
	return event, nil
}

func (k *Kubernetes) leaseLocked(r *http.Request) (any, *apierrors.StatusError) {
	if r.Method != http.MethodGet {
		lease := new(coordinationv1.Lease)
		if json.NewDecoder(r.Body).Decode(lease) != nil || k.lease != nil && lease.ResourceVersion != k.lease.ResourceVersion {
			return nil, Conflict()
		}
		k.version++
		k.lease, lease.ResourceVersion = lease, strconv.Itoa(k.version)
	}
	if k.lease == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: "leases"}, r.PathValue("name"))
	}
	return k.lease, nil
}
