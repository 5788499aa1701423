import json, os, sys, threading, time, traceback

def read_meta(d):
    return json.loads(" " * d[20] + "{")
def read_tags(d):
    return json.loads(" " * d[20] + "{")
def step(d):
    return (read_meta if d[40] & 1 else read_tags)(d)
def run(d):
    try:
        read_tags(d) if d[20] < 100 else int("x")
    except ValueError:
        traceback.print_exc()
    step(d)

d = open(sys.argv[1], "rb").read()
if len(d) >= 64 and d[9] & 1:
    run(d)
