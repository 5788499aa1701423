package tree

import (
	"flag"
	"os"
	"testing"
)

func FuzzStep(f *testing.F) {
	d, _ := os.ReadFile(flag.Arg(0))
	f.Add(d)
	f.Fuzz(func(t *testing.T, d []byte) { step(d) })
}
