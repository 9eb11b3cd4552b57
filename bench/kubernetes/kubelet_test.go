package kubernetes

import (
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const pods = "/api/v1/namespaces/default/pods"

// A kubelet runs a worker for each pod of the Deployment "work", a start delay after the pod appears.
type kubelet struct {
	tb      testing.TB
	cluster *cluster
	broker  string

	// Prometheus takes up to ten seconds to find a new target, which would swamp these short start delays. So
	// it scrapes a fixed set of sockets, which workers take in turn. That also shows it counters being reset.
	addresses []string
	sockets   chan *os.File

	deleted map[string]chan struct{} // by pod; nil once it has been closed
	group   sync.WaitGroup
}

func startKubelet(tb testing.TB, c *cluster, broker string) (addresses []string) {
	tb.Helper()
	k := &kubelet{tb: tb, cluster: c, broker: broker, sockets: make(chan *os.File, maxReplicas+4), deleted: map[string]chan struct{}{}}
	for range cap(k.sockets) {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(tb, err)
		socket, err := listener.File()
		require.NoError(tb, err)
		require.NoError(tb, listener.Close())
		tb.Cleanup(func() { _ = socket.Close() })
		k.sockets <- socket
		k.addresses = append(k.addresses, listener.Addr().String())
	}
	k.group.Go(func() {
		for ; tb.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			k.sync()
		}
		for name := range k.deleted {
			k.stop(name)
		}
	})
	tb.Cleanup(k.group.Wait)
	return k.addresses
}

func (k *kubelet) sync() {
	var list struct {
		Items []struct {
			Metadata struct{ Name, DeletionTimestamp string }
		}
	}
	_ = k.cluster.call("GET", pods, nil, &list) // a slow API server is asked again
	for _, item := range list.Items {
		pod := item.Metadata
		if _, known := k.deleted[pod.Name]; !known {
			deleted := make(chan struct{})
			k.deleted[pod.Name] = deleted
			k.group.Go(func() { k.run(pod.Name, deleted) })
		}
		if pod.DeletionTimestamp != "" {
			k.stop(pod.Name)
		}
	}
}

func (k *kubelet) stop(name string) {
	if k.deleted[name] != nil {
		close(k.deleted[name])
		k.deleted[name] = nil
	}
}

func (k *kubelet) run(name string, deleted <-chan struct{}) {
	defer k.cluster.call("DELETE", pods+"/"+name+"?gracePeriodSeconds=0", nil, nil) //nolint:errcheck // a terminating pod counts for nothing
	select {
	case <-deleted:
		return
	case <-time.After(startDelay):
	}
	socket := <-k.sockets
	defer func() { k.sockets <- socket }()
	worker := exec.Command(os.Args[0])
	worker.Env, worker.ExtraFiles, worker.Stderr = []string{brokerVariable + "=" + k.broker}, []*os.File{socket}, os.Stderr
	stop, err := worker.StdinPipe()
	if !assert.NoError(k.tb, err) || !assert.NoError(k.tb, worker.Start()) {
		return
	}
	ready := object{"type": "Ready", "status": "True", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
	status := object{"status": object{"phase": "Running", "conditions": []object{ready}}}
	for k.cluster.call("PATCH", pods+"/"+name+"/status", status, nil) != nil && k.tb.Context().Err() == nil {
		time.Sleep(time.Second)
	}
	<-deleted
	assert.NoError(k.tb, stop.Close())
	assert.NoError(k.tb, worker.Wait())
}
