package main

import "os"

type node struct{ size int }

var root *node

func leftSize(n *node) int  { return n.size + 1 }
func rightSize(n *node) int { return n.size + 2 }
func step(d []byte) {
	if len(d) < 64 || d[9]&1 == 0 {
		return
	}
	println("record", d[20])
	if d[40]&1 == 1 {
		println(leftSize(root))
	} else {
		println(rightSize(root))
	}
}
func rethrow() {
	if r := recover(); r != nil {
		panic("decode failed: " + r.(error).Error())
	}
}
func main() {
	d, _ := os.ReadFile(os.Args[1])
	defer rethrow()
	step(d)
}
