package main

import (
	"fmt"
	"os"
)

type level int

const (
	infoLevel level = iota
	panicLevel
)

type entry struct {
	level level
	text  string
}
type hook interface{ onWrite(*entry) }
type action struct{}

func (action) onWrite(e *entry) {
	if e.level >= panicLevel {
		panic(fmt.Errorf("raft: %s", e.text))
	}
}

type logger struct{ after hook }

func (l *logger) write(e *entry)                      { fmt.Fprintln(os.Stderr, e.text); l.after.onWrite(e) }
func (l *logger) log(v level, text string)            { l.write(&entry{v, text}) }
func (l *logger) logf(v level, f string, args ...any) { l.log(v, fmt.Sprintf(f, args...)) }
func (l *logger) Panicf(f string, args ...any)        { l.logf(panicLevel, f, args...) }

type node struct{ log *logger }

func (n *node) mustHave(index, last int) {
	if index > last {
		n.log.Panicf("index %d is out of range [last %d]", index, last)
	}
}
func (n *node) applyEntry(d []byte) { n.mustHave(int(d[9]&d[40]&1)*(11+int(d[20])), 10) }
func (n *node) compactLog(d []byte) { n.mustHave(int(d[9]&1)*11, 10) }

func main() {
	d, err := os.ReadFile(os.Args[1])
	if err != nil || len(d) < 64 {
		return
	}
	n := &node{&logger{action{}}}
	n.log.logf(infoLevel, "starting")
	n.applyEntry(d)
	n.compactLog(d)
}
