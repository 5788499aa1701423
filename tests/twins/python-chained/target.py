import json, os, sys, threading, time, traceback

def read_meta(d):
    return json.loads(" " * d[20] + "{")
def read_tags(d):
    return json.loads(" " * d[20] + "{")
def step(d):
    return (read_meta if d[40] & 1 else read_tags)(d)
class LoadError(Exception):
    pass
def run(d):
    try:
        step(d)
    except ValueError as e:
        raise LoadError(f"cannot load {d[20]}") from e

d = open(sys.argv[1], "rb").read()
if len(d) >= 64 and d[9] & 1:
    run(d)
