package kubernetes

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/tidepool/tidepool/bench/internal/server"
)

// patience is how long anything may take on a slow and busy machine.
const patience = 5 * time.Minute

// A cluster is a control plane, and its administrator.
type cluster struct {
	url, token, authority string
	client                *http.Client
}

func program(tb testing.TB, name string) string {
	tb.Helper()
	found, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "" {
		tb.Skipf("this needs %s: micromamba create -c conda-forge kubernetes-server etcd", name)
	}
	require.NoError(tb, err)
	return found
}

func write(tb testing.TB, text string) (file string) {
	tb.Helper()
	file = filepath.Join(tb.TempDir(), "file")
	require.NoError(tb, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// started is for a server whose readiness is awaited apart, with more patience.
func started() error { return nil }

func startCluster(tb testing.TB) *cluster {
	tb.Helper()
	etcd, peer := "http://"+server.FreeAddress(tb), "http://"+server.FreeAddress(tb)
	server.Start(tb, exec.Command(program(tb, "etcd"), "--data-dir", filepath.Join(tb.TempDir(), "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
	), func() error { _, err := get(etcd + "/health"); return err })

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(tb, err)
	keyFile := write(tb, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	address, certificates := server.FreeAddress(tb), tb.TempDir()
	host, port, _ := net.SplitHostPort(address)
	c := &cluster{url: "https://" + address, token: rand.Text(), authority: filepath.Join(certificates, "apiserver.crt")}
	server.Start(tb, exec.Command(program(tb, "kube-apiserver"), "--etcd-servers", etcd, "--cert-dir", certificates,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--service-cluster-ip-range", "10.0.0.0/24", "--shutdown-watch-termination-grace-period", "1s", "--shutdown-send-retry-after",
		"--authorization-mode", "RBAC", "--token-auth-file", write(tb, c.token+",admin,admin,system:masters"),
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile, "--service-account-issuer", c.url,
	), started)
	await(tb, "the API server is ready", c.connect)

	server.Start(tb, exec.Command(program(tb, "kube-controller-manager"), "--kubeconfig", c.kubeconfig(tb, c.token),
		"--controllers", "deployment,replicaset,serviceaccount", "--leader-elect=false", "--secure-port", "0",
	), started)
	return c
}

// await fails with the last error, if there is still one after much patience.
func await(tb testing.TB, what string, try func() error) {
	tb.Helper()
	begun := time.Now()
	for err := try(); err != nil; err = try() {
		require.Less(tb, time.Since(begun), patience, "waiting until %s: %v", what, err)
		time.Sleep(100 * time.Millisecond)
	}
	tb.Logf("after %v, %s", time.Since(begun).Round(100*time.Millisecond), what)
}

func (c *cluster) connect() error {
	certificate, err := os.ReadFile(c.authority)
	if err != nil {
		return err
	}
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(certificate)
	c.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	return cmp.Or(c.call("GET", "/readyz", nil, nil), c.call("GET", "/api/v1/namespaces/default", nil, nil))
}

func (c *cluster) kubeconfig(tb testing.TB, token string) (file string) {
	tb.Helper()
	return write(tb, fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
		clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}], users: [{name: u, user: {token: %q}}]}`, c.url, c.authority, token))
}

// An object is any JSON.
type object = map[string]any

// call sends body, and decodes the answer. Either may be nil.
func (c *cluster) call(method, resource string, body object, answer any) error {
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body) // it came from YAML or a literal
	}
	request, err := http.NewRequest(method, c.url+resource, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if text, err = read(c.client.Do(request)); err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

var plainClient = http.Client{Timeout: time.Minute}

func get(url string) ([]byte, error) { return read(plainClient.Get(url)) }

func read(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(response.Body)
	if err = cmp.Or(err, response.Body.Close()); err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("%s: %s", response.Status, text)
	}
	return text, err
}

// create makes each object of a manifest, and fails on any field that the API server does not know.
func (c *cluster) create(tb testing.TB, file string) {
	tb.Helper()
	text, err := os.ReadFile(file)
	require.NoError(tb, err)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var o object
		err := decoder.Decode(&o)
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(tb, err, file)
		version, kind := o["apiVersion"].(string), o["kind"].(string)
		resource := path.Join("/apis", version)
		if version == "v1" {
			resource = "/api/v1"
		}
		if namespace, _ := o["metadata"].(object)["namespace"].(string); kind != "Namespace" && kind != "CustomResourceDefinition" {
			resource = path.Join(resource, "namespaces", cmp.Or(namespace, "default"))
		}
		require.NoError(tb, c.call("POST", path.Join(resource, strings.ToLower(kind)+"s?fieldValidation=Strict"), o, nil), file)
	}
}
