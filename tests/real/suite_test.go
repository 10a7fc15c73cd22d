// These tests run the trueup binary against real programs. Start them with tests/real/run.
package real

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"tailscale.com/tsnet"

	"trueup.test/real/cluster"
	"trueup.test/real/kubelet"
	"trueup.test/real/lab"
	"trueup.test/real/tailnet"
)

var (
	trueupBinary    = flag.String("trueup", "", "the binary under test")
	programs        = flag.String("programs", "", "the folder of the programs that go.mod names as tools")
	kubernetes      = flag.String("kubernetes", "", "the folder of etcd and Kubernetes' servers")
	tailscaleSource = flag.String("tailscale-source", "", "the folder of the module tailscale.com")
	featureGates    = flag.String("feature-gates", "", "Kubernetes' feature gates")
	logs            = flag.String("logs", "", "the folder for every program's log")
)

// The longest come first.
var scenarios = []struct {
	name string
	run  func(*scene)
}{
	{"https", httpsIsServed},
	{"outage", outageCostsNoDevice},
	{"broken first", brokenPodGetsTheChangeFirst},
	{"operator bad image", operatorBadImageFailsAndIsFixed},
	{"egress rollout", egressRolloutKeepsServing},
	{"ingress rollout", ingressRolloutKeepsServing},
	{"pod asks for a key", lockedOutPodGetsKey},
	{"operator zero", operatorIngressScalesFromZero},
	{"operator move", operatorEntryMoves},
	{"taken tcp", operatorGetsFreedNameForTCP},
	{"taken https", operatorGetsFreedNameForHTTPS},
	{"taken kubectl", operatorGetsFreedNameForKubernetes},
	{"deleted device", deletedDeviceIsReplaced},
	{"lost state", lostStateIsReplaced},
	{"expired key", expiredKeyIsReplaced},
	{"restart", restartKeepsIdentity},
	{"scaling up", scalingUpRestartsNoPod},
	{"egress", egressCarriesTraffic},
	{"ingress", ingressCarriesTraffic},
	{"bad image", badImageIsFixed},
	{"pod security", podSecurityIsLifted},
	{"operator egress", operatorEgressCarriesTraffic},
	{"operator ingress", operatorIngressCarriesTraffic},
	{"operator https", operatorServesHTTPS},
	{"operator kubectl", operatorServesKubernetes},
	{"operator unknown target", operatorUnknownTargetIsUnhealthy},
	{"edited service", serviceIsWrittenAgain},
	{"edited tags", tagsArePutBack},
	{"unknown target", unknownTargetIsUnhealthy},
}

// The scenarios mostly wait, so they overlap, on one cluster and one tailnet.
func TestReal(t *testing.T) {
	world := startWorld(t)
	// Starting a proxy is the costly part, so the scenarios start in turn.
	var turn time.Duration
	for _, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) {
			delay := turn
			turn += 5 * time.Second
			t.Parallel()
			time.Sleep(delay)
			scenario.run(newScene(t, world))
		})
	}
}

type world struct {
	ground  *lab.Lab
	cluster *cluster.Cluster
	tailnet *tailnet.Tailnet
	// laptop is the tailnet's client of ingress groups.
	laptop *tsnet.Server
	// workload is the URL of the pod `web`, which is the client of egress groups and the backend of ingress groups.
	workload          string
	operatorInstalled sync.Once
}

const (
	// database answers on port 5432 with the tailnet address that the request came from.
	database = "db." + tailnet.Suffix
	backend  = "web.default.svc.cluster.local:80"
	greeting = "hello from web"
)

func startWorld(t *testing.T) *world {
	ground := lab.New(t, *logs)
	world := &world{ground: ground, cluster: cluster.Start(t, ground, *kubernetes, *featureGates)}
	world.tailnet = tailnet.Start(t, ground, filepath.Join(*programs, "pebble"))
	kubelet.Start(t, ground, world.cluster, kubelet.Images{
		Programs: *programs,
		Entrypoints: map[string]string{
			"tailscale/tailscale":    "containerboot",
			"tailscale/k8s-operator": "k8s-operator",
			"tailscale/k8s-proxy":    "k8s-proxy",
			"web":                    "web",
		},
		// By default a proxy gives up unless it is up within a minute, which a busy machine can miss.
		Variables: []string{"TS_NO_LOGS_NO_SUPPORT=true", "TS_BOOT_TIMEOUT=5m", "AWS_EC2_METADATA_DISABLED=true"},
		Roots:     world.tailnet.Roots,
	})

	world.laptop = world.tailnet.Join(t, "laptop")
	listener, err := world.tailnet.Join(t, "db").Listen("tcp", ":5432")
	lab.Check(t, err)
	go http.Serve(listener, http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		source, _, _ := net.SplitHostPort(request.RemoteAddr)
		fmt.Fprint(writer, source)
	}))

	world.cluster.Apply(t, `
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: default, labels: {app: web}}
spec: {containers: [{name: web, image: web}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
`)
	setting := &scene{T: t, world: world, namespace: "default"}
	world.workload = fmt.Sprintf("http://%s:8080", setting.readyPod("web").Status.PodIP)
	lab.Eventually(t, "Services are routed", func() error {
		_, err := setting.fromWorkload("http://" + backend)
		return err
	})
	return world
}
