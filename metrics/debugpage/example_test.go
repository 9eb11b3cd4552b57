package debugpage_test

import (
	"net/http"

	"github.com/tidepool/tidepool/metrics/debugpage"
)

func ExampleHandler() {
	mux := http.NewServeMux()
	mux.Handle("/debug/tidepool/", debugpage.Handler())
}
