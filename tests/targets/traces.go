// Planted Go failures. The input is a word that picks one, then a number.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
)

var (
	number  int
	table   = make([]int, 4)
	nowhere *int
)

func left() int { return table[4+number] }

func right() int { return table[4+number] }

func load() int { return *nowhere }

func wrapped(step func() int) {
	defer func() { panic(fmt.Sprint("bad record: ", recover())) }()
	step()
}

func reported(step func() int, loudly bool) {
	defer func() {
		if cause := recover(); loudly {
			fmt.Printf("panic: %v\n\n%s", cause, debug.Stack())
		}
	}()
	step()
}

func ping(depth int) int { return pong(depth+1) + 1 }

func pong(depth int) int { return ping(depth+1) + 1 }

func main() {
	var word string
	text, _ := os.ReadFile(os.Args[1])
	fmt.Sscan(string(text), &word, &number)
	step := left
	if strings.HasSuffix(word, "right") {
		step = right
	}
	switch strings.TrimSuffix(word, "-right") {
	case "plain":
		step()
	case "wrapped":
		wrapped(step)
	case "after-report":
		reported(right, true)
		step()
	case "survived":
		reported(step, true)
	case "rejected":
		reported(step, true)
		os.Exit(2)
	case "recursion":
		debug.SetMaxStack(100000 + 1000*number)
		ping(0)
	case "library":
		strings.Repeat("a", -1-number)
	case "nil":
		for i := 0; i < number; i++ {
			reported(load, false)
		}
		go load()
		select {}
	}
}
