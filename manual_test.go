package tidepool_test

import (
	"maps"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/tidepool/tidepool/internal/manual"
	"github.com/tidepool/tidepool/pool"
)

func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	found, err := manual.Files(os.DirFS("."), extension)
	require.NoError(t, err)
	require.NotEmpty(t, found)
	return found
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

// Whole programs are left to .ci/install, which builds and runs them as a user would.
func TestEveryGoSnippetIsCompiledCode(t *testing.T) {
	code := words(strings.Join(slices.Collect(maps.Values(files(t, ".go"))), "\n"))
	for name, page := range files(t, ".md") {
		for _, snippet := range manual.Blocks(page, "go") {
			program := name == "README.md" && strings.HasPrefix(snippet, "package main")
			if !program && !strings.Contains(code, words(snippet)) {
				t.Errorf("%s: no Go file has this snippet:\n%s", name, snippet)
			}
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	pages := files(t, ".md")
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(manual.Prose(page), -1) {
			target := name
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, "in %s", name) && match[2] != "" {
				assert.Contains(t, anchors(pages[target]), match[2], "a link from %s to %s", name, target)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	pages := files(t, ".md")
	for name := range pages {
		if path.Dir(name) == "docs" {
			assert.Contains(t, pages["README.md"], "("+name, "README.md has no link to %s", name)
		}
	}
}

func TestThePageOnConfigurationFitsConfig(t *testing.T) {
	page := files(t, ".md")["docs/configuration.md"]
	for field := range reflect.TypeFor[pool.Config]().Fields() {
		assert.Contains(t, page, "`"+field.Name+"`", "the page does not name Config.%s", field.Name)
	}
	examples := manual.Blocks(page, "yaml")
	require.NotEmpty(t, examples)
	for _, text := range examples {
		var cfg pool.Config
		require.NoError(t, yaml.Unmarshal([]byte(text), &cfg))
		assert.NoError(t, cfg.Validate())
	}
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(manual.Prose(page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}
