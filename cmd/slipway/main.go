// Command slipway turns machines that you already own into a Kubernetes cluster.
package main

import (
	"os"

	"github.com/slipway-k8s/slipway/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
