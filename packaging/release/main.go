// Command release builds Sorrel's archives and its deb and rpm packages. It runs at the root
// of a checkout, and needs nothing but Go.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/version"
)

const (
	allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"
	program    = "./cmd/sorrel"
	// nfpm is run by its version, which keeps it out of the server's go.mod.
	nfpm = "github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.46.0"
)

type release struct {
	version, out, pgo string
	made              []string // the names of the files in out
}

type target struct{ os, arch string }

func main() {
	var r release
	flag.StringVar(&r.version, "version", version.Sorrel, "the version to stamp, such as 1.2.3 or 1.2.3-rc1")
	flag.StringVar(&r.out, "out", "dist", "the directory for the results")
	flag.StringVar(&r.pgo, "pgo", "auto", "go build's -pgo; off builds much sooner and gives a slower server")
	targets := flag.String("targets", allTargets, "the systems to build for")
	flag.Parse()
	if err := r.run(strings.Split(*targets, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func (r *release) run(targets []string) error {
	if r.version = strings.TrimPrefix(r.version, "v"); !regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`).MatchString(r.version) {
		return fmt.Errorf("the version %q is not like 1.2.3 or 1.2.3-rc1", r.version)
	}
	for _, name := range targets {
		if !slices.Contains(strings.Split(allTargets, ","), name) {
			return fmt.Errorf("the target %q is not one of %s", name, allTargets)
		}
	}
	if _, err := os.Stat(program); err != nil {
		return errors.New("run this at the root of a checkout")
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	for _, name := range targets {
		system, arch, _ := strings.Cut(name, "/")
		if err := r.build(target{system, arch}); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return r.writeChecksums()
}

// build makes a target's archive and, for Linux, its packages, from the same files.
func (r *release) build(t target) error {
	root, err := os.MkdirTemp("", "sorrel-release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	name := fmt.Sprintf("sorrel-%s-%s-%s", r.version, t.os, t.arch)
	stage := filepath.Join(root, name)
	if err = r.stage(t, stage); err != nil {
		return err
	}
	if t.os == "windows" {
		return writeArchive(r.output(name+".zip"), os.DirFS(root), writeZip)
	}
	if err = writeArchive(r.output(name+".tar.gz"), os.DirFS(root), writeTar); err != nil || t.os != "linux" {
		return err
	}
	for _, format := range []string{".deb", ".rpm"} {
		env := []string{"VERSION=" + r.version, "ARCH=" + t.arch, "STAGE=" + filepath.ToSlash(stage)}
		if _, err = goTool(env, "run", nfpm, "package", "--config", "packaging/linux/nfpm.yaml", "--target", r.output(name+format)); err != nil {
			return err
		}
	}
	return nil
}

// stage fills a directory with what a target's archive holds.
func (r *release) stage(t target, dir string) error {
	binary := "sorrel"
	if t.os == "windows" {
		binary += ".exe"
	}
	stamp := "-X github.com/sorrel-db/sorrel/internal/version.Sorrel=" + r.version
	if _, err := goTool(t.env(), "build", "-trimpath", "-pgo="+r.pgo, "-ldflags=-w "+stamp, "-o", filepath.Join(dir, binary), program); err != nil {
		return err
	}
	files := []string{"LICENSE", "README.md"}
	if t.os == "linux" {
		files = append(files, "packaging/linux/sorrel.conf", "packaging/linux/sorrel.service")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(file)), text, 0o644)
		}
		if err != nil {
			return err
		}
	}
	notices, err := libraryLicences(t)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, "THIRD-PARTY-LICENSES"), notices, 0o644), os.CopyFS(filepath.Join(dir, "docs"), os.DirFS("docs")))
}

func (t target) env() []string { return []string{"CGO_ENABLED=0", "GOOS=" + t.os, "GOARCH=" + t.arch} }

// output announces a result, and returns its path.
func (r *release) output(name string) string {
	r.made = append(r.made, name)
	path := filepath.Join(r.out, name)
	fmt.Println(path)
	return path
}

func (r *release) writeChecksums() error {
	var sums []byte
	for _, name := range r.made {
		content, err := os.ReadFile(filepath.Join(r.out, name))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return os.WriteFile(r.output("SHA256SUMS"), sums, 0o644)
}

func goTool(env []string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(output), nil
}
