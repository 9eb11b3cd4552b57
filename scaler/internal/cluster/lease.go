package cluster

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// The times are those of Kubernetes's own controllers.
const (
	// leaseFor is how long others must see a lease unchanged before they take it.
	leaseFor = 15 * time.Second
	// leadFor is how long after a renewal its holder acts. It stops well before another can begin.
	leadFor    = 10 * time.Second
	renewEvery = 2 * time.Second
)

// A Lease elects one of several scalers to change replicas. Each goes by its own clock alone.
type Lease struct {
	client          *rest.RESTClient
	namespace, name string
	identity        string
	renewed         atomic.Pointer[time.Time]

	seen   coordinationv1.Lease
	seenAt time.Time // when it was first seen as it is
}

// Lease returns a candidate for the named lease.
func (c *Cluster) Lease(namespace, name string) *Lease {
	host, _ := os.Hostname() // only for people to read
	return &Lease{client: c.coordination, namespace: namespace, name: name, identity: host + "_" + rand.Text()}
}

// Held reports whether this scaler leads.
func (l *Lease) Held() bool {
	renewed := l.renewed.Load()
	return renewed != nil && time.Since(*renewed) < leadFor
}

// Run takes the lease whenever it can, and gives it up when ctx ends.
func (l *Lease) Run(ctx context.Context, log *slog.Logger) {
	defer l.release(context.WithoutCancel(ctx))
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for held, failing := false, false; ; {
		err := l.claim(ctx)
		lost := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) // to another candidate
		if err != nil && !lost && !failing {
			log.Error("cannot take the lease, and changes no replicas without it", "error", err)
		}
		if failing = err != nil; held != l.Held() {
			held = !held
			log.Info("leadership changed", "leading", held)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (l *Lease) claim(ctx context.Context) error {
	// A write that was cut off may still have happened, and the release would then conflict with it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leadFor/2)
	defer cancel()
	lease, write := coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.name}}, l.request("PUT").Name(l.name)
	switch err := l.request("GET").Name(l.name).Do(ctx).Into(&lease); {
	case apierrors.IsNotFound(err):
		write = l.request("POST")
	case err != nil:
		return err
	}
	now := time.Now()
	if lease.ResourceVersion != l.seen.ResourceVersion {
		l.seen, l.seenAt = lease, now
	}
	if holder := lease.Spec.HolderIdentity; holder != nil && *holder != "" && *holder != l.identity {
		if l.renewed.Store(nil); now.Sub(l.seenAt) < leaseFor {
			return nil
		}
	}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &l.identity, LeaseDurationSeconds: new(int32(leaseFor / time.Second)), RenewTime: new(metav1.NewMicroTime(now))}
	var written coordinationv1.Lease
	if err := write.Body(&lease).Do(ctx).Into(&written); err != nil {
		return err
	}
	l.seen = written
	l.renewed.Store(&now)
	return nil
}

// release spares the next leader the wait. If it fails, the lease just runs out.
func (l *Lease) release(ctx context.Context) {
	if l.renewed.Swap(nil) == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leadFor/2)
	defer cancel()
	l.seen.Spec.HolderIdentity = nil
	_ = l.request("PUT").Name(l.name).Body(&l.seen).Do(ctx).Error()
}

func (l *Lease) request(verb string) *rest.Request {
	return l.client.Verb(verb).Namespace(l.namespace).Resource("leases")
}
