// Package browser tests the tuning report and the debug page in headless Chromium, which must be on PATH.
//
// The flag -pages checks reports of your own as well, and -shots keeps a picture of each view and a PDF:
//
//	go test ./browser -pages "$PWD/reports/*.html" -shots "$PWD/shots"
package browser
